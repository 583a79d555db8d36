"""A child that the supervisor asks one thing, and never waits for."""

import select
import threading
from typing import Any

from evenvox.engine.processes.companion import Companion


class Errand(Companion):
    def __init__(self, module: str, briefing: Any) -> None:
        super().__init__(module)
        # A long briefing waits for the child to start, and under Ray listeners share the caller's thread.
        threading.Thread(target=self.tell, args=(briefing,), daemon=True).start()

    @property
    def has_answered(self) -> bool:
        """Or has died."""
        poll = select.poll()
        poll.register(self.socket, select.POLLIN)
        return bool(poll.poll(0))
