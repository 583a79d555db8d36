"""One front-end process: the application, connected to the workers and served by uvicorn."""

import asyncio
import socket
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import Any, cast

import uvicorn
from fastapi import FastAPI

from evenvox.engine.processes.shared import BACKLOG
from evenvox.engine.processes.vital import vital_tasks
from evenvox.server.formats import CODEC_THREADS
from evenvox.server.routes import wyoming
from evenvox.server.supervisor.plan import Plan
from evenvox.server.web.app import create_app
from evenvox.server.web.connections.requests import MAX_MESSAGE_BYTES
from evenvox.server.web.lifespan import connected
from evenvox.server.web.uvicorn_frames import DirectWebSocket
from evenvox.server.web.uvicorn_limits import BoundedHttp, DrainingServer

BEAT_SECONDS = 0.5


async def _keep_beating(beat: Callable[[], None]) -> None:
    while True:
        beat()
        await asyncio.sleep(BEAT_SECONDS)


def serve(plan: Plan, index: int, listener: socket.socket, wyoming_listener: socket.socket | None = None) -> None:
    """Until SIGTERM, and the drain that follows."""
    CODEC_THREADS.share_cores(len(plan.front_ends))

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Any]]:
        async with connected(plan, index) as state:
            service = state["service"]
            wyoming_server = await wyoming.listen(service, wyoming_listener, BACKLOG) if wyoming_listener else None
            with vital_tasks(_keep_beating(plan.front_ends[index].heart())):
                yield state
            if wyoming_server:
                wyoming_server.close()

    config = uvicorn.Config(
        create_app(plan.settings, lifespan),
        http=cast(type[BoundedHttp], partial(BoundedHttp, plan.settings.limits, OrderedDict())),
        ws=DirectWebSocket,
        lifespan="on",  # or uvicorn would serve an application that had failed to start
        log_config=None,
        access_log=False,
        backlog=BACKLOG,
        proxy_headers=False,
        ws_max_size=MAX_MESSAGE_BYTES,
        ws_per_message_deflate=False,
        # A ping queues behind audio, so a client that reads at playback speed may answer it minutes late.
        ws_ping_timeout=None,
    )
    DrainingServer(config, plan.settings.drain_seconds).run([listener])
