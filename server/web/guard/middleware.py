"""The door that every HTTP request and WebSocket comes through."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from starlette.requests import HTTPConnection
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from evenvox.server.routes import elevenlabs
from evenvox.server.settings import Access
from evenvox.server.web.connections.callers import Caller
from evenvox.server.web.connections.errors import error_reply
from evenvox.server.web.connections.limits import OWES_KEY, Refusal
from evenvox.server.web.connections.service import Service
from evenvox.server.web.guard.keys import has_key, offered_keys
from evenvox.server.web.guard.paths import Paths
from evenvox.server.web.guard.porch import Porch, turn_away
from evenvox.server.web.guard.shortcut import Shortcut
from evenvox.server.web.guard.sites import is_allowed_host, is_allowed_page

HEALTH = "/health"
PUBLIC = (
    HEALTH,
    "/v1/models",
    "/v1/audio/models",
    "/v1/audio/voices",
    "/v1/voices",
    "/v2/voices",
    "/",
    "/docs",
    "/openapi.json",
)
PUBLIC_FOLDER = "/playground/"
MONITORING = (HEALTH, "/metrics")
GOING_AWAY = 1001


class Guard:
    """Refuses, or gives the route a `Caller`. It wraps neither `receive` nor `send`, so frames cost nothing more."""

    def __init__(self, app: ASGIApp, access: Access, routes: Sequence[BaseRoute]) -> None:
        self._app, self._access = Shortcut(app, routes), access
        self._paths = Paths(routes)
        self._porch = Porch()
        # A page that rebinds a name still lacks the key, so with one, a proxy's name needs no setting.
        self._checks_host = bool(access.hosts) or not access.key_digest

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        route = self._paths.match(path)[0]
        caller = scope[Caller.SCOPE_KEY] = Caller(Service.of(HTTPConnection(scope)), route)
        try:
            if key_digest := self._check(scope, path, route):
                scope[OWES_KEY] = True
                if not (admitted := await self._porch.admit(caller, key_digest, receive, send)):
                    return None
                del scope[OWES_KEY]
                receive, send = admitted
            if path in MONITORING:  # a full server must still say how it is
                return await self._app(scope, receive, send)
            await caller.attend(self._app, scope, receive, send)
        except Refusal as error:
            if error.reason != "idle":
                if caller.is_accepted:
                    return await turn_away(caller, error, send)
                return await error_reply(caller, error)(scope, receive, send)
            caller.refuse(error)
            if scope["type"] == "websocket":
                with suppress(OSError):  # including the timeout, if the client has stopped reading
                    async with asyncio.timeout(1):
                        await send({"type": "websocket.close", "code": GOING_AWAY, "reason": error.message})

    def _check(self, scope: Scope, path: str, route: str) -> bytes | None:
        """Returns the key's digest if the socket's first message has yet to bring the key."""
        access, headers = self._access, {name.lower(): value for name, value in scope["headers"]}
        is_public = scope.get("method") in ("GET", "HEAD") and (path in PUBLIC or path.startswith(PUBLIC_FOLDER))
        if self._checks_host and path != HEALTH and not is_allowed_host(headers, access.hosts):
            raise Refusal("host", "this server does not answer to that Host: start it with --allow-host NAME")
        if not is_allowed_page(headers, access.origins, is_public):
            raise Refusal("origin", "pages from that origin may not use this server: start it with --allow-origin URL")
        offered = partial(offered_keys, headers, scope["query_string"])
        if not access.key_digest or is_public or has_key(access.key_digest, offered()):
            return None
        if scope["type"] == "websocket" and route in elevenlabs.SOCKET_PATHS and not any(offered()):
            return access.key_digest
        raise Refusal("key", "the API key is missing or wrong: send it as Authorization: Bearer KEY")
