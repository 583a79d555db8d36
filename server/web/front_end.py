"""One front-end process: the application, connected to the workers and served by uvicorn."""

import asyncio
import math
import socket
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any, cast

import uvicorn
from fastapi import FastAPI

from evenvox.server.formats import CODEC_THREADS
from evenvox.server.routes import wyoming
from evenvox.server.supervisor.plan import BACKLOG, Plan
from evenvox.server.web.app import create_app
from evenvox.server.web.connections.requests import MAX_MESSAGE_BYTES
from evenvox.server.web.lifespan import connected, drain
from evenvox.server.web.uvicorn_limits import BoundedHttp, BoundedWebSocket

BEAT_SECONDS = 0.5


class DrainingServer(uvicorn.Server):
    """Goes on answering while it drains, so that callers are told to go elsewhere."""

    def __init__(self, config: uvicorn.Config, drain_seconds: float) -> None:
        super().__init__(config)
        self._drain_seconds = drain_seconds

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        give_up_at = time.monotonic() + self._drain_seconds
        await drain(self.lifespan.state["service"], self._drain_seconds, self._is_sending)
        self.config.timeout_graceful_shutdown = max(math.ceil(give_up_at - time.monotonic()), 1)
        await super().shutdown(sockets)

    def _is_sending(self) -> bool:
        """A slow reader is still owed audio, and the frame that ends it, after its utterance has finished."""
        return any(connection.transport.get_write_buffer_size() for connection in self.server_state.connections)


async def _beat(plan: Plan, index: int) -> None:
    beats = plan.beats("front-end")
    while True:
        beats[index] += 1
        await asyncio.sleep(BEAT_SECONDS)


def serve(plan: Plan, index: int, listener: socket.socket, wyoming_listener: socket.socket | None = None) -> None:
    """Until SIGTERM, and the drain that follows."""
    CODEC_THREADS.share_cores(plan.front_ends)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Any]]:
        async with connected(plan, index) as service:
            wyoming_server = await wyoming.listen(service, wyoming_listener, BACKLOG) if wyoming_listener else None
            beating = asyncio.create_task(_beat(plan, index))
            yield {"service": service}
            beating.cancel()
            if wyoming_server:
                wyoming_server.close()

    config = uvicorn.Config(
        create_app(plan.settings, lifespan),
        http=cast(type[BoundedHttp], partial(BoundedHttp, plan.settings.limits.idle_seconds)),
        ws=BoundedWebSocket,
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
