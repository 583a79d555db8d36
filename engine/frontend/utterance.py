"""One request from its text to its last sample. Every protocol drives one of these."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Callable
from typing import Literal, Self

from evenvox.engine import metrics
from evenvox.engine.errors import SpeechError
from evenvox.engine.frontend.admission import overloaded
from evenvox.engine.frontend.assembly import assembled
from evenvox.engine.frontend.delivery import paced
from evenvox.engine.frontend.file_requester import FileRequester
from evenvox.engine.frontend.front_end import FrontEnd
from evenvox.engine.frontend.ledger import Account
from evenvox.engine.frontend.live_requester import LiveRequester
from evenvox.engine.frontend.reading import Reading
from evenvox.engine.frontend.script import Script
from evenvox.engine.frontend.tickets import Tickets
from evenvox.engine.options import Options, check_length
from evenvox.engine.speech import Speech

log = logging.getLogger(__name__)

MARK_CHARS = 10  # a mark takes memory too

Outcome = Literal["finished", "cancelled", "failed"]


class Utterance:
    """Feed it with `add_text`, `flush` and `end` while iterating over `chunks()`, and always `close` it.

    It has one `outcome`: iteration ends (finished or cancelled) or raises its `error`. A `with` block ends it too, and
    then releases it.
    """

    def __init__(
        self,
        front_end: FrontEnd,
        options: Options,
        *,
        id: str = "",
        choose_rate: Callable[[int | None, int], int] = lambda asked, native: asked or native,
        account: Account | None = None,
        on_release: Callable[["Utterance"], None] = lambda _: None,
    ) -> None:
        """Utterances of one connection share an `account`."""
        card, _ = front_end.catalog.find_voice(options)
        self.id, self.model = id, card.id
        self._pool, self._options, self._account = front_end.pool, options, account or Account()
        if self._pool.status != "ok":
            raise overloaded(self._pool.status)
        tickets = Tickets(front_end.ledger, self._account)
        # Before any costly set-up. The check that counts comes with the first phrase.
        front_end.admission.check(tickets.of(card), "short" if options.stream else "file")

        volume = front_end.volume if options.volume is None else options.volume
        self._script = Script(Reading(front_end, options), options.speed, volume)
        kind = LiveRequester if options.stream else FileRequester
        self.sample_rate = choose_rate(options.sample_rate, card.sample_rate)
        self._requester = kind(front_end, self._script, tickets, options, self.fail)
        self.audio_seconds = 0.0
        self.outcome: Outcome | None = None
        self.error: SpeechError | None = None
        self.held_chars = 0
        """What it counts for in its account."""
        self._on_release: Callable[[Utterance], None] | None = on_release
        self._closed = asyncio.Event()
        self._idle_timer: asyncio.TimerHandle | None = None
        self._pool.utterances.add(self)
        metrics.ACTIVE_STREAMS.inc()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, SpeechError):
            self.fail(error)
        elif isinstance(error, Exception) and not isinstance(error, ConnectionError):
            self.fail(SpeechError("internal", f"the request failed with {type(error).__name__}"))
        self.release()

    @property
    def is_open(self) -> bool:
        return self.outcome is None

    @property
    def cancelled(self) -> bool:
        return self.outcome == "cancelled"

    @property
    def is_being_served(self) -> bool:
        """Whether any wait is the server's doing."""
        return self._requester.is_being_served

    @property
    def chars(self) -> int:
        return self._script.chars

    def add_text(self, text: str, *, end: bool = False, ends_paragraph: bool = False) -> None:
        self._hold(len(text))
        self._script.add_text(text, end, ends_paragraph)
        self._stop_idle_timer()
        if self.is_open and not self._script.has_ended:
            self._idle_timer = asyncio.get_running_loop().call_later(self._options.idle_ms / 1000, self._on_idle)
        self._requester.feed()

    def flush(self) -> None:
        self._script.reading.text.flush(more=True)
        self._requester.feed()

    def mark(self) -> None:
        """Flush, and have the chunk that completes the audio of the text so far say `at_mark`."""
        self._hold(MARK_CHARS)
        self._script.reading.text.flush(mark=True, more=True)
        self._requester.feed()

    def end(self) -> None:
        self.add_text("", end=True)

    def fail(self, error: Exception) -> None:
        if not self.is_open:
            return
        if not isinstance(error, SpeechError):
            log.error("An utterance failed", exc_info=error)
            error = SpeechError("internal", f"the utterance failed with {type(error).__name__}")
        self.error = error
        self._settle("failed")

    def close(self) -> None:
        """Cancel it unless it has ended. The workers drop its segments at once."""
        if self.is_open:
            self._settle("cancelled")

    def release(self) -> None:
        """Its connection has nothing more to do with it."""
        self.close()
        if on_release := self._on_release:
            self._on_release = None
            self._account.chars -= self.held_chars
            on_release(self)

    def finish(self) -> None:
        """All of its audio has been dealt with. Raises its `error`, if it has failed."""
        if self.error:
            raise self.error
        if self.is_open:
            self._settle("finished")

    async def chunks(self, *, finishes: bool = True) -> AsyncGenerator[Speech, None]:
        """A consumer whose own last step may yet fail passes `finishes=False`, and calls `finish` after that step."""
        chunks, max_lead_seconds = assembled(self._requester, self.sample_rate), self._options.max_lead_seconds
        if max_lead_seconds and self._options.stream:
            chunks = paced(chunks, max_lead_seconds, self._closed)
        try:
            async for chunk in chunks:
                if not self.is_open:
                    break
                if chunk.pcm or chunk.words or chunk.at_mark:
                    self.audio_seconds += chunk.seconds
                    yield chunk
        except Exception as error:
            self.fail(error)
        if finishes or self.error:
            self.finish()

    def _hold(self, chars: int) -> None:
        check_length(self.held_chars + chars)
        if self._on_release:
            self._account.add_chars(chars)
        self.held_chars += chars

    def _on_idle(self) -> None:
        self._script.reading.text.idle()
        self._requester.feed()

    def _stop_idle_timer(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()
            self._idle_timer = None

    def _settle(self, outcome: Outcome) -> None:
        self.outcome = outcome
        self._closed.set()
        self._stop_idle_timer()
        self._requester.stop()
        self._pool.utterances.discard(self)
        metrics.ACTIVE_STREAMS.dec()
        metrics.UTTERANCES.labels(outcome).inc()
        metrics.AUDIO_SECONDS.inc(self.audio_seconds)
