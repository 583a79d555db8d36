"""Lets utterances start, keeps those that must wait in line, and refuses the rest. `batching` has the rules."""

import asyncio
import math
import time
from collections.abc import Callable, Sequence
from typing import Protocol

from evenvox.batching.admission import Gate, Kind, Newcomer, Reason
from evenvox.engine import metrics
from evenvox.engine.errors import SpeechError
from evenvox.engine.frontend.ledger import Ticket

POLL_SECONDS = 0.02  # room is also made by other front ends, which tell nobody
# A wait that outlasts this, and three times the work that was ahead, is for room that others keep taking.
PATIENCE_SECONDS = 120.0
# Room that a newcomer has just been shown stays its own, or front ends would phonemize many for each who starts.
CLEARED_SECONDS = 0.02
MAX_RETRY_SECONDS = 60  # OpenAI's clients ignore a longer one

REFUSALS = {
    "listeners": "the server has as many listeners as it can keep playing; try again",
    "queue": "the server has as many new requests as it can start in time; try again",
    "files": "the server has as many whole files waiting as it can take; try again",
    "connection": "this connection already has half of the server's capacity; let one of its utterances end",
    "warming_up": "the server is still warming up; /health turns 200 when it can speak",
    "no_worker": "the server is replacing its worker; /health turns 200 when it can speak",
    "draining": "the server is shutting down",
}


class Applicant(Protocol):
    ticket: Ticket

    @property
    def kind(self) -> Kind: ...

    @property
    def has_begun(self) -> bool:
        """Whether another model has admitted it. It may then have to wait, but is never refused."""

    def start(self) -> None:
        """Its wait is over. It must take its share of the ledger at once."""

    def fail(self, error: Exception) -> None: ...


def overloaded(reason: str, backlog_seconds: float = 0.0) -> SpeechError:
    metrics.REFUSALS.labels(reason).inc()
    error = SpeechError("overloaded", REFUSALS[reason])
    error.retry_seconds = min(max(math.ceil(backlog_seconds), 1), MAX_RETRY_SECONDS)
    return error


class Admission:
    """One front end's. Unless it is `refusing`, everybody starts at once, and queues in the workers."""

    def __init__(self, refusing: bool, gates: Sequence[Gate], is_unloaded: Callable[[], bool]) -> None:
        self._refusing, self._gates, self._is_unloaded = refusing, gates, is_unloaded
        self._line: dict[Applicant, tuple[float, float]] = {}
        """Oldest first, each with when it joined and how long it will wait."""
        self._line_since = 0.0
        """No wait counts from before this. A wake may take minutes, and says nothing about the load."""
        self._cleared: tuple[Ticket, Newcomer, float] | None = None
        """The latest to be checked, if it could start, with what it saw and when that lapses."""
        self._timer: asyncio.TimerHandle | None = None
        for reason in REFUSALS:
            metrics.REFUSALS.labels(reason)  # shown at zero

    def check(self, ticket: Ticket, kind: Kind) -> bool:
        """Whether it could start now rather than wait. Raises `overloaded` if it could do neither."""
        if not self._refusing:
            return True
        now = time.monotonic()
        if self._cleared:
            cleared, newcomer, lapses_at = self._cleared
            if cleared is ticket and now < lapses_at and not Newcomer(kind, *newcomer[1:]).obstacle():
                return True
        newcomer = ticket.as_newcomer(kind)
        verdict = self._gates[ticket.model].judge(newcomer, now - self._line_since if self._line else 0.0, now)
        self._cleared = (ticket, newcomer, now + CLEARED_SECONDS) if verdict == "start" else None
        if verdict != "start" and verdict != "wait":
            raise _refusal_of(newcomer, verdict)
        return verdict == "start"

    def admit(self, applicant: Applicant) -> bool:
        """As `check`, but one that must wait joins the line, where it stays until it starts, fails or leaves."""
        if self._line:
            self._call_line()
        ticket, kind = applicant.ticket, applicant.kind
        if self._has_room(ticket, kind) if applicant.has_begun else self.check(ticket, kind):
            self._cleared = None
            return True
        now, ahead_seconds = time.monotonic(), ticket.as_newcomer(kind).load.backlog_seconds
        self._line_since = self._line_since if self._line else now
        self._line[applicant] = now, PATIENCE_SECONDS + 3 * ahead_seconds
        self._poll_soon()
        return False

    def leave(self, applicant: Applicant) -> None:
        self._line.pop(applicant, None)

    def _has_room(self, ticket: Ticket, kind: Kind) -> bool:
        return not (self._refusing and ticket.as_newcomer(kind).obstacle())

    def _call_line(self) -> None:
        """Starts whoever can, oldest first. One that cannot holds up only those of its own model and kind."""
        held_up: set[tuple[int, Kind]] = set()
        for applicant, (joined_at, patience_seconds) in list(self._line.items()):
            if (key := (applicant.ticket.model, applicant.kind)) in held_up:
                continue
            newcomer = applicant.ticket.as_newcomer(applicant.kind)
            if not (obstacle := newcomer.obstacle()):
                del self._line[applicant]
                self._cleared = None
                applicant.start()
            elif newcomer.lasting_obstacle() or time.monotonic() > max(joined_at, self._line_since) + patience_seconds:
                if not applicant.has_begun:
                    applicant.fail(_refusal_of(newcomer, obstacle))
            elif obstacle != "connection":
                held_up.add(key)

    def _poll_soon(self) -> None:
        if self._line and not self._timer:
            self._timer = asyncio.get_running_loop().call_later(POLL_SECONDS, self._poll)

    def _poll(self) -> None:
        self._timer = None
        if self._is_unloaded():
            self._line_since = time.monotonic()
        self._poll_soon()
        self._call_line()


def _refusal_of(newcomer: Newcomer, reason: Reason) -> SpeechError:
    load = newcomer.own if reason == "connection" else newcomer.load
    is_file = newcomer.kind == "file"
    return overloaded(reason, load.file_seconds / newcomer.model.speed if is_file else load.backlog_seconds)
