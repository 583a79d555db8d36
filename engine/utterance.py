"""One request from its text to its last sample. Every protocol drives one of these."""

import asyncio
import hashlib
import logging
import random
import time
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator
from dataclasses import dataclass, field
from functools import partial

from evenvox.batching import Playback
from evenvox.engine import metrics
from evenvox.engine.catalog import Catalog, next_sentence
from evenvox.engine.delivery import paced, resampled
from evenvox.engine.errors import SpeechError
from evenvox.engine.messages import Audio, Done, Event, Failed, Memory, Segment, Timing
from evenvox.engine.models.card import Phrase
from evenvox.engine.options import Options, check_length
from evenvox.engine.pool import WorkerPool
from evenvox.engine.speech import Speech, TimedWord

log = logging.getLogger(__name__)

# How many phrases may be requested and not yet taken by the consumer. This bounds a stalled client's memory.
LIVE_PHRASES = 2
WHOLE_FILE_PHRASES = 48


@dataclass(slots=True)
class _Part:
    """A pause, then a phrase, with the events that have come for it and not been taken."""

    pause_samples: int
    phrase: Phrase | None
    segment_id: int = 0
    events: deque[Event] = field(default_factory=deque)


class Utterance:
    """Feed it with `add_text`, `flush` and `end` while iterating over `chunks()`, and always `close` it.

    It has one outcome: iteration ends (finished, or `cancelled`) or raises a `SpeechError`.
    """

    def __init__(self, catalog: Catalog, pool: WorkerPool, options: Options) -> None:
        self._card, self._narrator = catalog.choose(options)
        self._text = catalog.text_stream(self._card, options)
        if not pool.ready.is_set():
            raise SpeechError("overloaded", "the server is still warming up; /health turns 200 when it can speak")
        self.sample_rate = options.sample_rate or self._card.sample_rate
        self.audio_seconds = 0.0
        self.cancelled = False
        self._pool, self._options, self._model_rate = pool, options, self._card.sample_rate
        self._seed = random.getrandbits(64) if options.seed is None else options.seed
        self._loop = asyncio.get_running_loop()
        self._chars = self._segments = self._in_progress = 0
        self._waiting: deque[_Part] = deque()
        self._requested: deque[_Part] = deque()
        self._playback = Playback()
        self._first_requested_at = 0.0
        self._text_ended = self._all_requested = self._feed_is_due = False
        self._error: SpeechError | None = None
        self._idle_timer: asyncio.TimerHandle | None = None
        self._news, self._closed = asyncio.Event(), asyncio.Event()
        metrics.ACTIVE_STREAMS.inc()

    @property
    def is_open(self) -> bool:
        return not self._closed.is_set()

    def add_text(self, text: str, *, end: bool = False) -> None:
        self._chars += len(text)
        check_length(self._chars)
        if self._text_ended and text:
            raise SpeechError("invalid_request", "text came after the utterance's end", "text")
        self._text.push(text)
        self._stop_idle_timer()
        if end:
            self.end()
        else:
            self._idle_timer = self._loop.call_later(self._options.idle_ms / 1000, self._on_idle)
            self._feed()

    def flush(self) -> None:
        self._text.flush()
        self._feed()

    def end(self) -> None:
        self._text_ended = True
        self._stop_idle_timer()
        self.flush()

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
        if self.sample_rate != self._model_rate:
            chunks = resampled(chunks, self._model_rate, self.sample_rate)
        if self._options.max_lead_seconds:
            chunks = paced(chunks, self._options.max_lead_seconds, self._closed)
        async for chunk in chunks:
            if not self.is_open:
                break
            if chunk.pcm or chunk.words:
                self.audio_seconds += chunk.seconds
                yield chunk
        if self._error:
            raise self._error
        if self.is_open:
            self._finish("finished")

    async def _spoken(self) -> AsyncIterator[Speech]:
        """The parts' audio in order, at the model's rate."""
        rate, samples, phrase_start = self._model_rate, 0, 0
        while self.is_open and (self._requested or not self._all_requested):
            part = self._requested[0] if self._requested else None
            if part and part.pause_samples:
                silence = min(part.pause_samples, rate)
                part.pause_samples -= silence
                phrase_start = samples = samples + silence
                yield Speech(bytes(2 * silence), rate)
                await asyncio.sleep(0)  # a text of nothing but pauses would never let other connections run
            elif not part or not part.events:
                self._news.clear()
                await self._news.wait()
            elif isinstance(event := part.events.popleft(), Audio):
                samples += len(event.pcm) // 2
                yield Speech(event.pcm, rate)
            elif isinstance(event, Timing) and part.phrase:
                times = [round((phrase_start + end) / rate, 3) for end in (0, *event.token_ends)]
                words = (TimedWord(word.text, times[word.start], times[word.end]) for word in part.phrase.words)
                yield Speech(b"", rate, tuple(words))
            else:
                self._requested.popleft()
                phrase_start = samples
                self._feed_soon()

    def _feed(self) -> None:
        """Request the next phrase if there is room. One a turn, so that a long text delays no other connection."""
        self._feed_is_due = False
        live = self._options.stream
        full = len(self._requested) >= (LIVE_PHRASES if live else WHOLE_FILE_PHRASES)
        in_turn = self._in_progress and (live or self._narrator.awaits_memory)
        if full or in_turn or not self.is_open or self._all_requested:
            return
        try:
            if self._waiting or self._read_sentence():
                if self._waiting:
                    self._request(self._waiting.popleft())
                self._feed_soon()
            elif self._text_ended:
                self._all_requested = True
                self._news.set()
        except SpeechError as error:
            self.fail(error)
        except Exception as error:
            log.exception("Preparing text failed")
            self.fail(SpeechError("internal", f"preparing the text failed with {type(error).__name__}"))

    def _feed_soon(self) -> None:
        if not self._feed_is_due and not self._all_requested:
            self._feed_is_due = True
            self._loop.call_soon(self._feed)

    def _read_sentence(self) -> bool:
        if (sentence := next_sentence(self._text)) is None:
            return False
        phrases = self._narrator.phrases(sentence)
        parts = [_Part(0, phrase) for phrase in phrases]
        if pause_samples := round(sentence.pause_seconds * self._model_rate):
            parts = parts or [_Part(0, None, events=deque([Done()]))]
            parts[0].pause_samples = pause_samples
        self._waiting.extend(parts)
        return True

    def _request(self, part: _Part) -> None:
        now, options = time.monotonic(), self._options
        self._requested.append(part)
        if part.pause_samples:
            self._playback.deliver(part.pause_samples / self._model_rate, now)
            self._news.set()
        if part.phrase is None:
            return
        if not self._segments and options.stream:
            self._first_requested_at = now
        seed = hashlib.blake2b(f"{self._seed} {self._segments}".encode(), digest_size=8).digest()
        segment = Segment(
            id=0,
            model=self._card.id,
            tokens=part.phrase.tokens,
            speaker=self._narrator.speaker,
            speed=options.speed,
            seed=int.from_bytes(seed) >> 2,
            lead_seconds=self._playback.lead_seconds(now) if options.stream else None,
            timed=options.timestamps,
            details=self._narrator.details(part.phrase),
        )
        part.segment_id = self._pool.submit(segment, partial(self._on_event, part))
        self._segments += 1
        self._in_progress += 1

    def _on_event(self, part: _Part, event: Event) -> None:
        if isinstance(event, Audio):
            now = time.monotonic()
            self._playback.deliver(len(event.pcm) / 2 / self._model_rate, now)
            if self._first_requested_at:
                metrics.FIRST_AUDIO_SECONDS.observe(now - self._first_requested_at)
                self._first_requested_at = 0.0
        elif isinstance(event, Memory):
            self._narrator.remember(event.memory)
            return
        elif isinstance(event, Done):
            self._in_progress -= 1
            self._feed_soon()
        elif isinstance(event, Failed):
            self.fail(SpeechError("internal", event.reason))
        part.events.append(event)
        self._news.set()

    def _on_idle(self) -> None:
        self._text.idle()
        self._feed()

    def _stop_idle_timer(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()
            self._idle_timer = None

    def _finish(self, outcome: str) -> None:
        self._closed.set()
        self._news.set()
        self._stop_idle_timer()
        while self._requested:
            self._pool.cancel(self._requested.pop().segment_id)
        metrics.ACTIVE_STREAMS.dec()
        metrics.UTTERANCES.labels(outcome).inc()
        metrics.AUDIO_SECONDS.inc(self.audio_seconds)
