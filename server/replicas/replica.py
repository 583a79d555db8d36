"""A replica: one front end, which tends its own worker."""

import asyncio
import os
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from fastapi import FastAPI
from starlette.routing import Route

from evenvox.engine.errors import SetupError
from evenvox.engine.processes.vital import vital_tasks
from evenvox.server.commands.serve import KEY_VARIABLE, read_settings
from evenvox.server.replicas import internals, proxy
from evenvox.server.replicas.metrics import Poster
from evenvox.server.replicas.relay import Relay
from evenvox.server.replicas.scaling import STAT, LoadMeter
from evenvox.server.settings import Settings
from evenvox.server.supervisor.children import TEND_SECONDS, Children
from evenvox.server.supervisor.plan import Plan

ROUTING_SECONDS = 1.0  # for the proxies to learn that a replica is retiring
SWEEP_SECONDS = 0.2


class Replica:
    """Whatever makes a metric is imported late: metrics live in the plan's tallies, so those must come first."""

    async def __init__(self, settings: Settings | dict[str, Any]) -> None:  # type: ignore[misc]
        """Ray sends no requests until this returns, which is when the worker can speak."""
        self._stack = AsyncExitStack()
        try:
            await self._start(settings)
        except BaseException:
            await self._stack.aclose()
            raise

    def __serve_build_asgi_app__(self) -> Relay:
        return self._relay

    async def __del__(self) -> None:
        await self._stack.aclose()

    async def check_health(self) -> None:
        """Ray stops routing to a replica that keeps failing this, and replaces it."""
        if self._is_mute():
            raise RuntimeError("the replica has no worker that can speak")

    async def record_autoscaling_stats(self) -> dict[str, float]:
        return {STAT: self._meter.read()}

    async def drain(self) -> None:
        """Each socket is closed as soon as it is idle, so that its client reconnects to a replica that stays."""
        from evenvox.server.web.connections.callers import Caller
        from evenvox.server.web.lifespan import drain

        draining = asyncio.create_task(drain(self._service, 0 if self._is_mute() else self._drain_seconds))
        while not (await asyncio.wait([draining], timeout=SWEEP_SECONDS))[0]:
            for connection in list(self._relay.connections):
                caller = connection.scope.get(Caller.SCOPE_KEY)
                if connection.scope["type"] == "websocket" and caller and not caller.utterances:
                    await connection.dismiss()
        for connection in list(self._relay.connections):
            await connection.dismiss()

    async def _start(self, settings: Settings | dict[str, Any]) -> None:
        if os.environ.get(proxy.VARIABLE) != proxy.IMPORT_PATH:
            raise SetupError(f"Ray's proxy needs our flow control: start it with {proxy.VARIABLE}={proxy.IMPORT_PATH}")
        internals.listen_only_at_node_address()
        if not isinstance(settings, Settings):
            host, port = internals.proxy_address()
            of_this_node: dict[str, Any] = {"host": host, "port": port, "api_key": os.environ.get(KEY_VARIABLE) or None}
            settings = await asyncio.to_thread(read_settings, **settings | of_this_node)
        plan = Plan.create(settings, front_ends=1)
        plan.front_ends[0].take(is_replacement=False)

        from evenvox.server.web.app import create_app
        from evenvox.server.web.lifespan import connected

        self._children = self._stack.enter_context(Children(plan))
        state = await self._stack.enter_async_context(connected(plan))
        self._service = state["service"]
        while not (self._children.are_ready and self._service.front_end.pool.ready.is_set()):
            self._children.tend()
            await asyncio.sleep(TEND_SECONDS)

        @asynccontextmanager
        async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, object]]:
            yield state

        app, poster = create_app(settings, lifespan), Poster(state)
        app.router.routes.insert(0, Route("/metrics", poster.metrics))
        self._relay, self._meter = Relay(app), LoadMeter()
        self._drain_seconds, self._could_speak_at = settings.drain_seconds, time.monotonic()
        self._stack.enter_context(vital_tasks(self._tend(), self._retire_when_told(), poster.keep_posting()))

    async def _tend(self) -> None:
        pool = self._service.front_end.pool
        while True:
            self._children.tend()
            self._meter.sample(self._service.front_end.ledger.load())
            if pool.ready.is_set():
                self._could_speak_at = time.monotonic()
            await asyncio.sleep(TEND_SECONDS)

    async def _retire_when_told(self) -> None:
        while not internals.is_retiring():
            await asyncio.sleep(SWEEP_SECONDS)
        await asyncio.sleep(ROUTING_SECONDS)
        await self.drain()

    def _is_mute(self) -> bool:
        """Until live streams give up, a new worker in this replica could still save them."""
        from evenvox.engine.frontend.pool import LIVE_WAIT_SECONDS

        return (
            not self._service.front_end.pool.ready.is_set()
            and time.monotonic() - self._could_speak_at > LIVE_WAIT_SECONDS
        )
