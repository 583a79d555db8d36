"""The life of a front end's `Service`, whichever web server runs the application."""

import asyncio
import gc
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

from evenvox.engine.errors import SpeechError
from evenvox.engine.frontend.front_end import FrontEnd
from evenvox.engine.processes.rest import Rest
from evenvox.engine.processes.tally import Totals
from evenvox.engine.processes.vital import vital_tasks
from evenvox.server.supervisor.plan import Plan
from evenvox.server.web.connections.service import Service

GREETING_SECONDS = 2.0
DRAIN_POLL_SECONDS = 0.05

# Requests free their memory by reference counts, and a collection pauses every stream. But a connection that ends
# leaves a little in cycles, so one is made whenever that outweighs the connections still open.
MAX_NEW_OBJECTS = 200_000
SPARE_OBJECTS, OBJECTS_PER_CALLER = 5_000, 500
COLLECTION_POLL_SECONDS = 0.5


@asynccontextmanager
async def connected(plan: Plan, index: int = 0) -> AsyncIterator[dict[str, Any]]:
    """The application's state in the plan's front end `index`."""
    front_end = FrontEnd(plan.noticeboard.read()[1], plan.settings.lexicon, plan.settings.volume)
    if any(worker.device != "cpu" for worker in plan.settings.workers):  # where a stall would be heard by thousands
        for card in front_end.follower.given_cards:
            front_end.catalog.warm_up_every_language(card)
    addresses, rest = [door.address for door in plan.doors], Rest.of(plan.rest.map())
    front_end.connect(addresses, plan.board.map(), index, refusing=plan.settings.admission, rest=rest)
    service = Service(front_end, plan.settings)
    with service.running(), vital_tasks(_collect_garbage(service), front_end.follow(plan.noticeboard, index)):
        # So that the connections that waited for a replacement are not refused by it.
        if any(post.beats.map()[0] for post in plan.workers):
            with suppress(TimeoutError):
                await asyncio.wait_for(front_end.pool.ready.wait(), GREETING_SECONDS)
        yield {"service": service, "totals": Totals([post.tally for post in plan.posts])}


async def _collect_garbage(service: Service) -> None:
    gc.freeze()
    gc.set_threshold(MAX_NEW_OBJECTS)
    while True:
        await asyncio.sleep(COLLECTION_POLL_SECONDS)
        new_objects, *partial_collections = gc.get_count()
        unchecked = MAX_NEW_OBJECTS if any(partial_collections) else new_objects
        if unchecked > SPARE_OBJECTS + OBJECTS_PER_CALLER * len(service.callers):
            gc.collect()


async def drain(service: Service, seconds: float, is_sending: Callable[[], bool] = lambda: False) -> None:
    """Refuse new work, wait until nothing runs or `seconds` have passed, and end what is left with an error."""
    pool, give_up_at = service.front_end.pool, time.monotonic() + seconds
    pool.draining = True
    while (pool.utterances or is_sending()) and time.monotonic() < give_up_at:
        await asyncio.sleep(DRAIN_POLL_SECONDS)
    pool.fail_utterances(SpeechError("overloaded", "the server shut down before the utterance's end"))
    await asyncio.sleep(DRAIN_POLL_SECONDS)  # for their last frames
