"""What the supervisor tells each of its child processes."""

from pathlib import Path

import msgspec

from evenvox.server.settings import Settings


class Plan(msgspec.Struct, frozen=True):
    settings: Settings
    front_ends: int
    folder: str
    """Private to this server: the workers' sockets, their load counts and the metrics."""
    url: str
    wyoming_url: str | None = None

    @property
    def addresses(self) -> list[str]:
        return [f"ipc://{self.folder}/worker-{index}" for index in range(len(self.settings.workers))]

    @property
    def loads_file(self) -> Path:
        return Path(self.folder, "loads")
