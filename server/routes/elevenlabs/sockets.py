"""`WS /v1/text-to-speech/{voice_id}/multi-stream-input`, and `/stream-input`, which has a single context."""

from contextlib import suppress

from fastapi import APIRouter, WebSocket

from evenvox.engine.errors import SpeechError
from evenvox.server.routes.elevenlabs.contexts import Connection, Settings, SingleConnection, give_up
from evenvox.server.routes.elevenlabs.fields import PATH, http_error
from evenvox.server.web.connections.callers import Caller
from evenvox.server.web.connections.errors import error_reply
from evenvox.server.web.connections.sockets import JsonSocket

SINGLE_PATH, MULTI_PATH = SOCKET_PATHS = f"{PATH}/stream-input", f"{PATH}/multi-stream-input"

router = APIRouter()


@router.websocket(SINGLE_PATH)
async def speak_text(websocket: WebSocket) -> None:
    await _serve(websocket, SingleConnection)


@router.websocket(MULTI_PATH)
async def speak_contexts(websocket: WebSocket) -> None:
    await _serve(websocket, Connection)


async def _serve(websocket: WebSocket, kind: type[Connection]) -> None:
    caller = Caller.of(websocket)
    with suppress(ConnectionError):
        try:
            settings = Settings(websocket)
        except SpeechError as error:
            # LiveKit waits for ever on a socket that closes before its first text. The SDK shows no refused handshake.
            if kind is Connection and not caller.is_accepted:
                await error_reply(caller, error, http_error(error))(websocket.scope, websocket.receive, websocket.send)
            else:
                await give_up(await JsonSocket.accept(websocket), error, caller.refuse(error))
        else:
            await kind(await JsonSocket.accept(websocket), settings).run()
