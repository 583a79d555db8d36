"""Runs in Ray's proxy, which all of a cluster's applications share. It acts only on replies that are marked as ours."""

import asyncio

from starlette.middleware import Middleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from evenvox.server.replicas.flow import CREDIT, OURS, Receipts, Window

VARIABLE = "RAY_SERVE_HTTP_PROXY_CALLBACK_IMPORT_PATH"
IMPORT_PATH = f"{__name__}:middleware"

INTERNAL_ERROR = 1011
REQUEST_ID = b"x-request-id"


def middleware() -> list[Middleware]:
    return [Middleware(ProxyEnd)]


class ProxyEnd:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await ClientConnection(scope, receive, send).run(self._app)


class ClientConnection:
    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._scope, self._receive, self._send = scope, receive, send
        self._to_replica: asyncio.Queue[Message] = asyncio.Queue()
        self._window, self._receipts = Window(), Receipts()
        self._is_ours = self._is_open_socket = False

    async def run(self, ray_proxy: ASGIApp) -> None:
        reading = asyncio.create_task(self._read_client())
        try:
            await ray_proxy(self._scope, self._to_replica.get, self._from_replica)
            if self._is_open_socket:
                await self._to_client({"type": "websocket.close", "code": INTERNAL_ERROR, "reason": "replica lost"})
        finally:
            reading.cancel()

    async def _read_client(self) -> None:
        while True:
            if self._is_open_socket:  # a request's body needs no window: the replica refuses a long one
                await self._window.wait()
            message = await self._receive()
            self._window.spend(message)
            self._to_replica.put_nowait(message)
            if message["type"].endswith(".disconnect"):
                self._is_open_socket = False
                return

    async def _from_replica(self, message: Message) -> None:
        if message.pop(OURS, False):
            self._begin(message)
        if not self._is_ours:
            await self._send(message)
        elif message["type"] == CREDIT:
            self._window.refund(message)
        else:
            await self._to_client(message)
            if credit := self._receipts.credit_for(message):
                self._to_replica.put_nowait(credit)

    def _begin(self, first: Message) -> None:
        self._is_ours, self._is_open_socket = True, first["type"] == "websocket.accept"
        if self._is_open_socket:
            # As in `web/serving.py`, a ping queues behind audio. Ray has no option for it, so tell uvicorn's protocol.
            self._send.__self__.ping_timeout = None  # type: ignore[attr-defined]
        elif first["type"] == "http.response.start" and [name for name, _ in first["headers"]].count(REQUEST_ID) > 1:
            first["headers"].pop()  # Ray has appended an id of its own, which is not the one in our log

    async def _to_client(self, message: Message) -> None:
        if message["type"] == "websocket.close":
            self._is_open_socket = False
        try:
            await self._send(message)
        except (OSError, RuntimeError):  # uvicorn raises the second once it has closed a socket itself
            self._is_open_socket = False
            self._window.close()  # so that the disconnect is read
