"""`/metrics` for all replicas, since the proxy hands each scrape to a different one."""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress

from fastapi import Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, Metric, generate_latest
from prometheus_client.parser import text_string_to_metric_families
from ray import serve
from ray.actor import ActorHandle
from ray.exceptions import RayActorError

NAME = "metrics"
POST_SECONDS = 2.0
FORGET_SECONDS = 5 * POST_SECONDS


class Noticeboard:
    """An actor that holds what each replica last posted."""

    def __init__(self) -> None:
        self._posts: dict[str, tuple[float, str]] = {}

    def post(self, replica: str, exposition: str) -> None:
        now = time.monotonic()
        self._posts = {name: post for name, post in self._posts.items() if now - post[0] < FORGET_SECONDS}
        self._posts[replica] = now, exposition

    def read(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterable[Metric]:
        merged: dict[str, Metric] = {}
        for replica, (_, exposition) in self._posts.items():
            for family in text_string_to_metric_families(exposition):
                into = merged.setdefault(family.name, Metric(family.name, family.documentation, family.type))
                into.samples += [each._replace(labels=each.labels | {"replica": replica}) for each in family.samples]
        return merged.values()


class Poster:
    """A replica's side."""

    def __init__(self, state: dict[str, object]) -> None:
        self._request = Request({"type": "http", "state": state})
        self._replica = serve.get_replica_context().replica_tag

    async def keep_posting(self) -> None:
        while True:
            with suppress(RayActorError, ValueError):  # Ray is replacing the board
                await self._post()
            await asyncio.sleep(POST_SECONDS)

    async def metrics(self, _: Request) -> Response:
        board = await self._post()
        return Response(await board.read.remote(), media_type=CONTENT_TYPE_LATEST)

    async def _post(self) -> ActorHandle[Noticeboard]:
        from evenvox.server.routes import status

        board: ActorHandle[Noticeboard] = await asyncio.to_thread(serve.get_deployment_actor, NAME)
        await board.post.remote(self._replica, bytes((await status.metrics(self._request)).body).decode())
        return board
