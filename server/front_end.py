"""One front-end process: the application, connected to the workers and served by uvicorn."""

import asyncio
import gc
import logging
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import numpy as np
import uvicorn
from fastapi import FastAPI

from evenvox.engine.catalog import Catalog
from evenvox.engine.models import open_card
from evenvox.engine.pool import WorkerPool
from evenvox.server.app import create_app
from evenvox.server.plan import Plan
from evenvox.server.routes import (
    wyoming,
)
from evenvox.server.routes.common.requests import MAX_MESSAGE_BYTES
from evenvox.server.routes.common.service import Service

log = logging.getLogger(__name__)

BACKLOG = 4096


def _connected_app(plan: Plan, index: int, wyoming_listener: socket.socket | None = None) -> FastAPI:
    catalog = Catalog([open_card(source) for source in plan.settings.models], plan.settings.lexicon)
    loads = np.asarray(np.memmap(plan.loads_file, np.int64, shape=(plan.front_ends, len(plan.settings.workers))))

    async def announce(pool: WorkerPool) -> None:
        await pool.ready.wait()
        if index == 0:
            if plan.wyoming_url:
                log.info("Wyoming at %s", plan.wyoming_url)
            log.info("Ready at %s with %s", plan.url, ", ".join(catalog.cards))

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Any]]:
        pool = WorkerPool(plan.addresses, loads, index)
        service = Service(catalog, pool)
        wyoming_server = await wyoming.listen(service, wyoming_listener, BACKLOG) if wyoming_listener else None
        announcement = asyncio.create_task(announce(pool))
        # Requests free their memory by reference counts. A collection would pause thousands of streams to find little.
        gc.freeze()
        gc.set_threshold(200_000)
        yield {"service": service}
        if wyoming_server:
            wyoming_server.close()
        announcement.cancel()
        pool.close()

    return create_app(plan.settings, lifespan)


def serve(plan: Plan, index: int, listener: socket.socket, wyoming_listener: socket.socket | None = None) -> None:
    config = uvicorn.Config(
        _connected_app(plan, index, wyoming_listener),
        log_config=None,
        access_log=False,
        backlog=BACKLOG,
        proxy_headers=False,
        timeout_graceful_shutdown=2,
        ws_max_size=MAX_MESSAGE_BYTES,
        ws_per_message_deflate=False,
        # A ping queues behind audio, so a client that reads at playback speed may answer it minutes late.
        ws_ping_timeout=None,
    )
    uvicorn.Server(config).run([listener])
