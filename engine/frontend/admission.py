"""Lets utterances start, keeps those that must wait in line, and refuses the rest. `batching` has the rules."""

import asyncio
import math
import time
from collections.abc import Sequence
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

    def __init__(self, refusing: bool, gates: Sequence[Gate]) -> None:
        self._refusing, self._gates = refusing, gates
        self._line: dict[Applicant, float] = {}
        """Oldest first, each with the time at which it gives up."""
        self._line_since = 0.0
        self._cleared: tuple[Ticket, Newcomer, float] | None = None
        """The latest to be checked, if it could start, with what it saw and when that lapses."""
        self._watched: set[Gate] = set()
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
        newcomer, gate = ticket.as_newcomer(kind), self._gates[ticket.model]
        verdict = gate.judge(newcomer, now - self._line_since if self._line else 0.0, now)
        self._cleared = (ticket, newcomer, now + CLEARED_SECONDS) if verdict == "start" else None
        if verdict != "start" and verdict != "wait":
            if gate not in self._watched:
                self._watch(gate)
            raise _refusal_of(newcomer, verdict)
        return verdict == "start"

    def admit(self, applicant: Applicant) -> bool:
        """As `check`, but one that must wait joins the line, where it stays until it starts, fails or leaves."""
        if self._line:
            self._call_line()
        if self.check(applicant.ticket, applicant.kind):
            self._cleared = None
            return True
        now, ahead_seconds = time.monotonic(), applicant.ticket.as_newcomer(applicant.kind).load.backlog_seconds
        self._line_since = self._line_since if self._line else now
        self._line[applicant] = now + PATIENCE_SECONDS + 3 * ahead_seconds
        self._poll_soon()
        return False

    def leave(self, applicant: Applicant) -> None:
        self._line.pop(applicant, None)

    def _call_line(self) -> None:
        """Starts whoever can, oldest first. One that cannot holds up only those of its own model and kind."""
        held_up: set[tuple[int, Kind]] = set()
        for applicant, give_up_at in list(self._line.items()):
            if (key := (applicant.ticket.model, applicant.kind)) in held_up:
                continue
            newcomer = applicant.ticket.as_newcomer(applicant.kind)
            if not (obstacle := newcomer.obstacle()):
                del self._line[applicant]
                self._cleared = None
                applicant.start()
            elif newcomer.lasting_obstacle() or time.monotonic() > give_up_at:
                applicant.fail(_refusal_of(newcomer, obstacle))
            elif obstacle != "connection":
                held_up.add(key)

    def _watch(self, gate: Gate) -> None:
        """Until it is no longer tight, so that it leaves nothing on the board even if nobody comes."""
        if seconds := gate.tight_seconds(time.monotonic()):
            self._watched.add(gate)
            asyncio.get_running_loop().call_later(seconds, self._watch, gate)
        else:
            self._watched.discard(gate)

    def _poll_soon(self) -> None:
        if self._line and not self._timer:
            self._timer = asyncio.get_running_loop().call_later(POLL_SECONDS, self._poll)

    def _poll(self) -> None:
        self._timer = None
        self._poll_soon()
        self._call_line()


def _refusal_of(newcomer: Newcomer, reason: Reason) -> SpeechError:
    load = newcomer.own if reason == "connection" else newcomer.load
    is_file = newcomer.kind == "file"
    return overloaded(reason, load.file_seconds / newcomer.model.speed if is_file else load.backlog_seconds)
