"""What one connection may take, and the error for whoever is turned away at the door or by a limit."""

import asyncio
import time
from typing import Literal

from evenvox.engine.errors import Code, SpeechError

MAX_OPEN = 256
"""Utterances on one connection."""
MAX_HELD_CHARS = 2_000_000
"""The text of those utterances, together."""
BODY_SECONDS = 60.0
MAX_BYTES_BEFORE_KEY = 2**20
OWES_KEY = "evenvox.owes_key"
"""In the scope of a socket that was accepted without its key."""

MESSAGES_PER_SECOND = 5000
BYTES_PER_SECOND = 8 * 2**20
BURST_SECONDS = 2.0

Reason = Literal["key", "origin", "host", "connections", "slow_body", "idle"]
_ANSWERS: dict[Reason, tuple[Code, int]] = {
    "key": ("unauthorized", 401),
    "origin": ("unauthorized", 403),
    "host": ("unauthorized", 403),
    "connections": ("overloaded", 503),
    "slow_body": ("invalid_request", 408),
    "idle": ("invalid_request", 408),
}


class Refusal(SpeechError):
    def __init__(self, reason: Reason, message: str) -> None:
        code, self.status = _ANSWERS[reason]
        super().__init__(code, message)
        self.reason = reason


def reason_of(error: SpeechError) -> str | None:
    """Its label among the refusals that the server counts. The engine counts its own."""
    if isinstance(error, Refusal):
        return error.reason
    return "too_large" if error.code == "too_large" else None


class Throttle:
    """Reads a flood slowly, so that it backs up in its sender's socket and not in the event loop."""

    def __init__(self) -> None:
        self._paid_until = 0.0

    async def after_message(self, size: int) -> None:
        now, cost = time.monotonic(), 1 / MESSAGES_PER_SECOND + size / BYTES_PER_SECOND
        self._paid_until = max(self._paid_until, now - BURST_SECONDS) + cost
        # Within the allowance it sets no timer, but still yields: taking buffered messages would never let others run.
        await asyncio.sleep(self._paid_until - now)
