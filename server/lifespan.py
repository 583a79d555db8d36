"""The life of a front end's `Service`, whichever web server runs the application."""

import asyncio
import gc
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from evenvox.engine.catalog import Catalog
from evenvox.engine.errors import SpeechError
from evenvox.engine.models import open_card
from evenvox.engine.pool import WorkerPool
from evenvox.server.plan import Plan
from evenvox.server.routes.common.service import Service

GREETING_SECONDS = 2.0
DRAIN_POLL_SECONDS = 0.05


@asynccontextmanager
async def connected(plan: Plan, index: int = 0) -> AsyncIterator[Service]:
    """The service of the plan's front end `index`."""
    catalog = Catalog([open_card(source) for source in plan.settings.models], plan.settings.lexicon)
    pool = WorkerPool(plan.addresses, plan.loads(), index)
    try:
        # Requests free their memory by reference counts. A collection would pause thousands of streams to find little.
        gc.freeze()
        gc.set_threshold(200_000)
        if plan.beats("worker").any():  # so the connections that waited for a replacement are not refused by it
            with suppress(TimeoutError):
                await asyncio.wait_for(pool.ready.wait(), GREETING_SECONDS)
        yield Service(catalog, pool)
    finally:
        pool.close()


async def drain(service: Service, seconds: float, is_sending: Callable[[], bool] = lambda: False) -> None:
    """Refuse new work, wait until nothing runs or `seconds` have passed, and end what is left with an error."""
    pool, give_up_at = service.pool, time.monotonic() + seconds
    pool.draining = True
    while (pool.streams or is_sending()) and time.monotonic() < give_up_at:
        await asyncio.sleep(DRAIN_POLL_SECONDS)
    pool.fail_streams(SpeechError("overloaded", "the server shut down before the utterance's end"))
    await asyncio.sleep(DRAIN_POLL_SECONDS)  # for their last frames
