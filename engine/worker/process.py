"""A worker's process, for a server or for a `Synthesizer`."""

import gc
import signal
import threading
from importlib import import_module

import msgspec
import zmq

from evenvox.engine.models import Source, open_card
from evenvox.engine.models.card import Card
from evenvox.engine.processes.companion import Companion, run_briefed
from evenvox.engine.processes.devices import plan_workers
from evenvox.engine.processes.post import Post
from evenvox.engine.processes.shared import Door
from evenvox.engine.processes.tuning import Tuning
from evenvox.engine.worker.recruit import start_worker
from evenvox.engine.worker.tidying import unmap_files


class WorkerBriefing(msgspec.Struct, frozen=True):
    sources: list[Source]
    tuning: Tuning
    door: Door
    post: Post | None = None
    """A `Synthesizer`'s has none. It settles its own device, since its parent does not import torch."""
    is_replacement: bool = False

    def start(self) -> Companion:
        """The process does nothing until it is told this briefing."""
        assert self.post
        return start_worker(self.door, self.post)


def get_ready() -> None:
    """What every worker needs, whatever it will be told."""
    # systemd signals every process of a service, and streams that are draining still need their worker.
    signal.signal(signal.SIGTERM, lambda *_: None)
    _import_quickly("torch")


def work(briefing: WorkerBriefing) -> None:
    if post := briefing.post:
        post.take(briefing.is_replacement)
        tuning, name, beat = briefing.tuning, str(post.index), post.heart()
    else:
        tuning, name, beat = plan_workers([briefing.tuning.device], 1, briefing.tuning)[0], "0", lambda: None

    _import_quickly(f"{__package__}.loop")
    from evenvox.engine.worker.loop import Worker

    worker = Worker(_first_cards(briefing.sources, tuning), tuning, name)
    gc.freeze()  # a collection that walked torch's objects would stall every stream
    if tuning.device == "cpu" and tuning.warm_up:
        unmap_files()
    zmq.Context.instance().setsockopt(zmq.USE_FD, briefing.door.listener)  # binding then takes over the door
    worker.serve(briefing.door.address, threading.Event(), beat)


def _first_cards(sources: list[Source], tuning: Tuning) -> list[Card]:
    """A CPU has no graphs to capture and little memory, so a folder's and the fetched voices wait until they speak."""
    cards = {source: open_card(source) for source in sources}
    return [card for source, card in cards.items() if not (tuning.device == "cpu" and card.weights and source.files)]


def _import_quickly(module: str) -> None:
    """Collections would take a fifth of the time, and find next to nothing."""
    gc.disable()
    import_module(module)
    gc.freeze()
    gc.enable()


if __name__ == "__main__":
    run_briefed(WorkerBriefing, work, get_ready)
