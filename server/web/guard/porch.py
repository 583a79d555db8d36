"""Where a socket waits whose key comes in its first message, as it does from many of ElevenLabs' clients."""

import asyncio
from contextlib import suppress

from starlette.types import Message, Receive, Send

from evenvox.engine.errors import SpeechError
from evenvox.server.routes.elevenlabs import socket_error
from evenvox.server.web.connections.callers import Caller
from evenvox.server.web.connections.events import object_json
from evenvox.server.web.connections.limits import Refusal
from evenvox.server.web.connections.requests import parse_object
from evenvox.server.web.connections.sockets import POLICY_VIOLATION
from evenvox.server.web.guard.keys import has_key, keys_in_message

MAX_WAITING = 128
WAIT_SECONDS = 20.0
MAX_FIRST_MESSAGE_CHARS = 2**16


class Porch:
    """No route sees such a socket before its key, and it takes none of the connections of those who have one."""

    def __init__(self) -> None:
        self._waiting = 0

    async def admit(
        self, caller: Caller, key_digest: bytes, receive: Receive, send: Send
    ) -> tuple[Receive, Send] | None:
        """The socket as if it had just come, or None if it has been turned away."""
        if self._waiting >= MAX_WAITING:
            raise Refusal("key", "too many sockets have yet to send their key: send it in the header xi-api-key")
        self._waiting += 1
        try:
            with suppress(OSError, SpeechError):  # including the timeout
                async with asyncio.timeout(min(WAIT_SECONDS, caller.limits.idle_seconds)):
                    connect = await receive()
                    await send({"type": "websocket.accept"})
                    caller.is_accepted = True
                    first = await receive()
                if first["type"] == "websocket.disconnect":
                    return None
                text = first.get("text") or ""
                if len(text) <= MAX_FIRST_MESSAGE_CHARS and has_key(key_digest, keys_in_message(parse_object(text))):
                    return _replaying([first, connect], receive, send)
        finally:
            self._waiting -= 1
        await turn_away(caller, Refusal("key", "the API key is missing or wrong: send it as xi-api-key"), send)
        return None


async def turn_away(caller: Caller, error: Refusal, send: Send) -> None:
    """For a socket that has been accepted."""
    text = object_json(**socket_error(error, caller.refuse(error, caller.id))).decode()
    with suppress(OSError):
        await send({"type": "websocket.send", "text": text})
        await send({"type": "websocket.close", "code": POLICY_VIOLATION, "reason": error.message})


def _replaying(stack: list[Message], receive: Receive, send: Send) -> tuple[Receive, Send]:
    async def receive_again() -> Message:
        return stack.pop() if stack else await receive()

    async def send_all_but_accept(message: Message) -> None:
        if message["type"] != "websocket.accept":
            await send(message)

    return receive_again, send_all_but_accept
