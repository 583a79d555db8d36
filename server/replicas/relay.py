"""The replica's end of each connection that `proxy.py` holds, made to behave like one of uvicorn's."""

import asyncio
import logging
from contextlib import suppress

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from evenvox.server.replicas.flow import CREDIT, OURS, Receipts, Window

log = logging.getLogger(__name__)

ABNORMAL_CLOSURE = 1006
SERVICE_RESTART = 1012


class Relay:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self.connections: set[Connection] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        connection = Connection(scope, receive, send)
        self.connections.add(connection)
        try:
            await connection.run(self._app)
        except Exception:
            log.exception("A request failed")  # Ray would log its message, which may quote a user's text
        finally:
            self.connections.remove(connection)


class Connection:
    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self.scope, self._receive, self._send = scope, receive, send
        self._to_app: asyncio.Queue[Message] = asyncio.Queue()
        self._window, self._receipts = Window(), Receipts()
        self._is_socket = scope["type"] == "websocket"
        self._has_replied = False

    async def run(self, app: ASGIApp) -> None:
        reading = asyncio.create_task(self._read_proxy())  # credit must get through while the route is not receiving
        try:
            await app(self.scope, self._next_for_app, self._from_app)
        finally:
            reading.cancel()

    async def dismiss(self) -> None:
        """End it as a server that restarts would."""
        if self._has_replied and not self._window.is_closed:
            self._disconnect(SERVICE_RESTART)
            if self._is_socket:
                await self._send({"type": "websocket.close", "code": SERVICE_RESTART})

    async def _read_proxy(self) -> None:
        with suppress(Exception):  # Ray raises the proxy's death here
            while not (message := await self._receive())["type"].endswith(".disconnect"):
                if message["type"] == CREDIT:
                    self._window.refund(message)
                else:
                    self._to_app.put_nowait(message)
        self._disconnect(ABNORMAL_CLOSURE)

    def _disconnect(self, code: int) -> None:
        self._window.close()
        self._to_app.put_nowait({"type": f"{self.scope['type']}.disconnect", "code": code})

    async def _next_for_app(self) -> Message:
        message = await self._to_app.get()
        if message["type"].endswith(".disconnect"):
            self._to_app.put_nowait(message)  # for whoever asks next
        elif self._is_socket and self._has_replied and (credit := self._receipts.credit_for(message)):
            await self._send(credit)
        return message

    async def _from_app(self, message: Message) -> None:
        await self._window.wait()
        if self._window.is_closed:
            if self._is_socket:
                raise ConnectionError
            return
        self._window.spend(message)
        if not self._has_replied:
            message[OURS] = self._has_replied = True
        if message["type"] == "websocket.close":
            self._window.close()
        await self._send(message)
