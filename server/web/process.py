"""A front end's process in `evenvox serve`."""

import socket

import msgspec

from evenvox.engine.processes.companion import Companion, run_briefed
from evenvox.server.supervisor.plan import Plan


class FrontEndBriefing(msgspec.Struct, frozen=True):
    plan: Plan
    index: int
    listeners: list[int]
    """That of HTTP, and Wyoming's if it is served."""
    is_replacement: bool = False

    def start(self) -> Companion:
        """The process does nothing until it is told this briefing."""
        descriptors = (*self.listeners, *self.plan.front_end_descriptors())
        return Companion(__name__, "front-end", str(self.index), descriptors=descriptors)


def work(briefing: FrontEndBriefing) -> None:
    briefing.plan.front_ends[briefing.index].take(briefing.is_replacement)

    from evenvox.server.web.serving import serve

    serve(briefing.plan, briefing.index, *(socket.socket(fileno=each) for each in briefing.listeners))


if __name__ == "__main__":
    run_briefed(FrontEndBriefing, work)
