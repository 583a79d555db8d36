"""The life of a front end's `Service`, whichever web server runs the application."""

import asyncio
import gc
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from evenvox.engine.errors import SpeechError
from evenvox.engine.frontend.front_end import FrontEnd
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
async def connected(plan: Plan, index: int = 0) -> AsyncIterator[Service]:
    """The service of the plan's front end `index`."""
    front_end = FrontEnd(plan.settings.models, plan.settings.lexicon)
    front_end.connect(plan.addresses, plan.board(), index, refusing=plan.settings.admission)
    service = Service(front_end)
    collecting = asyncio.create_task(_collect_garbage(service))
    try:
        if plan.beats("worker").any():  # so the connections that waited for a replacement are not refused by it
            with suppress(TimeoutError):
                await asyncio.wait_for(front_end.pool.ready.wait(), GREETING_SECONDS)
        yield service
    finally:
        collecting.cancel()
        front_end.close()


async def _collect_garbage(service: Service) -> None:
    gc.freeze()
    gc.set_threshold(MAX_NEW_OBJECTS)
    while True:
        await asyncio.sleep(COLLECTION_POLL_SECONDS)
        new_objects, *partial_collections = gc.get_count()
        unchecked = MAX_NEW_OBJECTS if any(partial_collections) else new_objects
        if unchecked > SPARE_OBJECTS + OBJECTS_PER_CALLER * len(service.callers.present):
            gc.collect()


async def drain(service: Service, seconds: float, is_sending: Callable[[], bool] = lambda: False) -> None:
    """Refuse new work, wait until nothing runs or `seconds` have passed, and end what is left with an error."""
    pool, give_up_at = service.front_end.pool, time.monotonic() + seconds
    pool.draining = True
    while (pool.streams or is_sending()) and time.monotonic() < give_up_at:
        await asyncio.sleep(DRAIN_POLL_SECONDS)
    pool.fail_streams(SpeechError("overloaded", "the server shut down before the utterance's end"))
    await asyncio.sleep(DRAIN_POLL_SECONDS)  # for their last frames
