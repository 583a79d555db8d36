"""Each open connection, of any protocol: what it holds, whether it is idle, and its lines in the log."""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import ParamSpec

from starlette.requests import HTTPConnection

from evenvox.engine import metrics
from evenvox.engine.errors import SpeechError
from evenvox.engine.frontend.ledger import Account
from evenvox.engine.frontend.utterance import Utterance
from evenvox.engine.options import Options
from evenvox.server.formats import KINDS, Format
from evenvox.server.web.connections.limits import MAX_HELD_CHARS, Refusal, Throttle, reason_of
from evenvox.server.web.connections.service import SWEEPS, Service

P = ParamSpec("P")


def new_request_id() -> str:
    return os.urandom(8).hex()


class Stillness:
    """Counts the sweeps since some measure of progress last changed."""

    _progress: object = None
    _sweeps = 0

    def sweeps_at(self, progress: object) -> int:
        self._sweeps = self._sweeps + 1 if progress == self._progress else 0
        self._progress = progress
        return self._sweeps


class Caller:
    """An HTTP request, a WebSocket or a Wyoming connection. Routes reach the engine through it."""

    SCOPE_KEY = "evenvox.caller"

    def __init__(self, service: Service, route: str) -> None:
        self.service, self.catalog, self.limits = service, service.front_end.catalog, service.limits
        self.id = new_request_id()
        """Names an HTTP request. On a socket, each utterance has an id of its own."""
        self.activity = 0
        """Goes up with any progress other than an utterance's audio."""
        self.is_accepted = False
        """Whether the guard has accepted its socket, so that it is too late for a status."""
        self.utterances: dict[Utterance, Stillness] = {}
        self._account = Account(MAX_HELD_CHARS)
        self._route, self._throttle, self._stillness = route, Throttle(), Stillness()
        self._is_logged = False

    @staticmethod
    def of(connection: HTTPConnection) -> "Caller":
        caller: Caller = connection.scope[Caller.SCOPE_KEY]
        return caller

    async def attend(self, serve: Callable[P, Awaitable[None]], *args: P.args, **kwargs: P.kwargs) -> None:
        """Run the connection's handler. Raises a `Refusal` if there is no room for it, or once it has been idle."""
        present = self.service.callers
        if len(present) >= self.limits.connections:
            raise Refusal("connections", f"the server is at its limit of {self.limits.connections:,} connections")
        try:
            async with asyncio.timeout(None) as self._deadline:
                present.add(self)
                await serve(*args, **kwargs)
        except TimeoutError:
            if not self._deadline.expired():
                raise
            raise Refusal("idle", f"the connection was idle for {self.limits.idle_seconds:g} seconds") from None
        finally:
            present.discard(self)
            for utterance in list(self.utterances):
                utterance.release()

    def open(self, options: Options, audio_format: Format = "pcm", request_id: str = "") -> Utterance:
        """At a sample rate that the format can carry. It counts against the connection until its `with` block ends."""
        opened_at = time.monotonic()
        utterance = Utterance(
            self.service.front_end,
            options,
            id=request_id or new_request_id(),
            choose_rate=KINDS[audio_format].rate_for,
            account=self._account,
            on_release=partial(self._on_release, opened_at),
        )
        self.utterances[utterance] = Stillness()
        return utterance

    def after_message(self, size: int) -> Awaitable[None]:
        self.activity += 1
        return self._throttle.after_message(size)

    def check_room(self, chars: int) -> None:
        self._account.check_room(chars)

    def refuse(self, error: SpeechError, request_id: str = "") -> str:
        """Log an error that is no utterance's outcome. Returns the id to show with it."""
        request_id = request_id or new_request_id()
        self.log(request_id, "failed" if error.code == "internal" else "refused", error)
        return request_id

    def log(self, request_id: str, outcome: str, error: SpeechError | None = None, **figures: object) -> None:
        """Takes nothing that a client wrote, which includes the error's message."""
        if request_id == self.id:  # an HTTP request has one line, though its utterance's error is also its reply
            if self._is_logged:
                return
            self._is_logged = True
        fields: dict[str, object] = {"id": request_id, "route": self._route, "outcome": outcome}
        if error:
            fields["code"] = error.code
            if reason := reason_of(error):
                fields["reason"] = reason
                metrics.REFUSALS.labels(reason).inc()
        if log := self.service.log:
            log.write(fields | figures)

    def end_what_is_idle(self) -> None:
        for utterance, stillness in self.utterances.items():
            if utterance.is_being_served:
                self.activity += 1
                stillness.sweeps_at(None)
            elif stillness.sweeps_at((utterance.held_chars, utterance.audio_seconds)) == SWEEPS:
                seconds = self.limits.idle_seconds
                utterance.fail(Refusal("idle", f"no text came and no audio was taken for {seconds:g} seconds"))
        # A sweep later, so that a client which still reads is first told what became of its utterances.
        progress = self.activity, sum(utterance.audio_seconds for utterance in self.utterances)
        if self._stillness.sweeps_at(progress) > SWEEPS and not self._deadline.expired():
            self._deadline.reschedule(0)

    def _on_release(self, opened_at: float, utterance: Utterance) -> None:
        del self.utterances[utterance]
        self.activity += 1
        error = utterance.error
        was_refused = error and error.code == "overloaded" and not utterance.audio_seconds
        self.log(
            utterance.id,
            "refused" if was_refused else str(utterance.outcome),
            error,
            model=utterance.model,
            characters=utterance.chars,
            audio_seconds=round(utterance.audio_seconds, 3),
            seconds=round(time.monotonic() - opened_at, 3),
        )
