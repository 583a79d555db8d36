"""Takes requests for speech straight to their routes."""

from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Receive, Scope, Send

from evenvox.engine.errors import SpeechError
from evenvox.server.routes import cartesia, openai
from evenvox.server.web.connections.errors import nobody_to_answer, refuse

_POSTS = {openai.PATH: openai.create_speech, cartesia.BYTES_PATH: cartesia.speak_bytes}


class Shortcut:
    """FastAPI only documents these routes. Its layers would be much of what it costs to refuse a request."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST" or not (route := _POSTS.get(scope["path"])):
            return await self._app(scope, receive, send)
        request = Request(scope, receive)
        try:
            await (await route(request))(scope, receive, send)
        except SpeechError as error:
            await (await refuse(request, error))(scope, receive, send)
        except ClientDisconnect as error:
            await nobody_to_answer(request, error)
