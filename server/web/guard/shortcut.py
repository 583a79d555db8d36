"""Takes requests for speech straight to their routes."""

import inspect
from collections.abc import Sequence

from fastapi.routing import iter_route_contexts
from starlette.middleware.exceptions import ExceptionMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from evenvox.engine.errors import SpeechError
from evenvox.server.routes import cartesia, deepgram, elevenlabs, openai
from evenvox.server.web.connections.errors import nobody_to_answer, refuse
from evenvox.server.web.guard.paths import Paths

PATHS = (openai.PATH, cartesia.BYTES_PATH, deepgram.PATH, *elevenlabs.POST_PATHS)


class Shortcut:
    """FastAPI's layers would nearly double what it costs to refuse a request, which an overloaded server does most.

    The application does not start if that would skip a dependency, a parameter or a middleware.
    """

    def __init__(self, app: ASGIApp, routes: Sequence[BaseRoute]) -> None:
        if not isinstance(app, ExceptionMiddleware):
            raise TypeError(f"the shortcut would skip {type(app).__name__}: add that middleware after the Guard")
        self._app, self._paths, self._posts = app, Paths(routes), {}
        for route in iter_route_contexts(routes):
            if route.path in PATHS and route.endpoint and "POST" in (route.methods or ()):
                if route.dependant.dependencies or list(inspect.signature(route.endpoint).parameters) != ["request"]:
                    raise TypeError(f"{route.path} takes more than `request`: remove it from the shortcut's PATHS")
                self._posts[route.path] = route.endpoint

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path, parameters = self._paths.match(scope["path"]) if scope.get("method") == "POST" else ("", {})
        if not (route := self._posts.get(path)):
            return await self._app(scope, receive, send)
        scope["path_params"] = parameters
        request = Request(scope, receive)
        try:
            await (await route(request))(scope, receive, send)
        except SpeechError as error:
            await (await refuse(request, error))(scope, receive, send)
        except ClientDisconnect as error:
            await nobody_to_answer(request, error)
