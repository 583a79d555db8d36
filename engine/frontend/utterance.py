"""One request from its text to its last sample. Every protocol drives one of these."""

import asyncio
import logging
from collections.abc import AsyncGenerator, AsyncIterator, Callable

from evenvox.engine import metrics
from evenvox.engine.errors import SpeechError
from evenvox.engine.frontend.delivery import paced, resampled
from evenvox.engine.frontend.front_end import FrontEnd
from evenvox.engine.frontend.ledger import Account
from evenvox.engine.frontend.requester import Requester
from evenvox.engine.messages import Audio, Timing
from evenvox.engine.options import Options, check_length
from evenvox.engine.speech import Speech, TimedWord

log = logging.getLogger(__name__)

ChooseRate = Callable[[int | None, int], int]
"""The sample rate to deliver, given the one asked for and the model's."""


def _as_asked(asked: int | None, native: int) -> int:
    return asked or native


class Utterance:
    """Feed it with `add_text`, `flush` and `end` while iterating over `chunks()`, and always `close` it.

    It has one outcome: iteration ends (finished, or `cancelled`) or raises a `SpeechError`.
    """

    def __init__(
        self,
        front_end: FrontEnd,
        options: Options,
        choose_rate: ChooseRate = _as_asked,
        account: Account | None = None,
    ) -> None:
        """Utterances of one connection share an `account`."""
        self._requester = Requester(front_end, options, Account() if account is None else account)
        self.sample_rate = choose_rate(options.sample_rate, self._requester.sample_rate)
        self.audio_seconds = 0.0
        self.cancelled = False
        self._max_lead_seconds = options.max_lead_seconds if options.stream else None
        self._chars = 0
        self._error: SpeechError | None = None
        self._closed = asyncio.Event()
        self._pool = front_end.pool
        self._pool.streams.add(self)
        metrics.ACTIVE_STREAMS.inc()

    @property
    def is_open(self) -> bool:
        return not self._closed.is_set()

    def add_text(self, text: str, *, end: bool = False) -> None:
        self._chars += len(text)
        check_length(self._chars)
        self._requester.add_text(text, end)

    def flush(self) -> None:
        self._requester.flush()

    def mark(self) -> None:
        """Flush, and have the chunk that completes the audio of the text so far say `at_mark`."""
        self._chars += 1  # marks take memory too
        check_length(self._chars)
        self._requester.mark()

    def end(self) -> None:
        self._requester.add_text("", end=True)

    def fail(self, error: SpeechError) -> None:
        if self.is_open:
            self._error = error
            self._finish("failed")

    def close(self) -> None:
        """Cancel it unless it has ended. The workers drop its segments at once."""
        if self.is_open:
            self.cancelled = True
            self._finish("cancelled")

    async def chunks(self) -> AsyncGenerator[Speech, None]:
        chunks: AsyncIterator[Speech] = self._spoken()
        if self.sample_rate != self._requester.sample_rate:
            chunks = resampled(chunks, self._requester.sample_rate, self.sample_rate)
        if self._max_lead_seconds:
            chunks = paced(chunks, self._max_lead_seconds, self._closed)
        try:
            async for chunk in chunks:
                if not self.is_open:
                    break
                if chunk.pcm or chunk.words or chunk.at_mark:
                    self.audio_seconds += chunk.seconds
                    yield chunk
        except SpeechError as error:
            self.fail(error)
        except Exception as error:
            log.exception("An utterance failed")
            self.fail(SpeechError("internal", f"the utterance failed with {type(error).__name__}"))
        if self._error:
            raise self._error
        if self.is_open:
            self._finish("finished")

    async def _spoken(self) -> AsyncIterator[Speech]:
        """The parts' audio in order, at the model's rate."""
        requester, parts, rate = self._requester, self._requester.parts, self._requester.sample_rate
        samples = phrase_start = 0
        while parts or not requester.exhausted:
            part = parts[0] if parts else None
            if part and part.pause_samples:
                silence = min(part.pause_samples, rate)
                part.pause_samples -= silence
                phrase_start = samples = samples + silence
                yield Speech(bytes(2 * silence), rate)
                await asyncio.sleep(0)  # a text of nothing but pauses would never let other connections run
            elif not part or not part.events:
                requester.news.clear()
                await requester.news.wait()
            elif isinstance(event := part.events.popleft(), Audio):
                samples += len(event.pcm) // 2
                yield Speech(event.pcm, rate)
            elif isinstance(event, Timing) and part.phrase:
                times = [round((phrase_start + end) / rate, 3) for end in (0, *event.token_ends)]
                words = (TimedWord(word.text, times[word.start], times[word.end]) for word in part.phrase.words)
                yield Speech(b"", rate, tuple(words))
            else:
                requester.retire_part()
                phrase_start = samples
                if part.is_mark:
                    yield Speech(b"", rate, at_mark=True)
        if requester.error:
            raise requester.error

    def _finish(self, outcome: str) -> None:
        self._closed.set()
        self._requester.stop()
        self._pool.streams.discard(self)
        metrics.ACTIVE_STREAMS.dec()
        metrics.UTTERANCES.labels(outcome).inc()
        metrics.AUDIO_SECONDS.inc(self.audio_seconds)
