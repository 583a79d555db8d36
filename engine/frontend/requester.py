"""The first half of an utterance: takes its text, and asks the workers for phrases a little ahead of the listener."""

import asyncio
import hashlib
import random
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from evenvox.batching import Playback
from evenvox.engine import metrics
from evenvox.engine.errors import SpeechError
from evenvox.engine.frontend.front_end import FrontEnd
from evenvox.engine.frontend.ledger import Account, Ticket
from evenvox.engine.frontend.reading import Reading
from evenvox.engine.messages import Audio, Done, Event, Failed, Memory, Segment
from evenvox.engine.models.card import Phrase
from evenvox.engine.options import Options

# How many phrases may be requested and not yet taken by the consumer. This bounds a stalled client's memory.
LIVE_PHRASES = 2


@dataclass(slots=True)
class Part:
    """A pause, then a phrase, with the events that have come for it and not been taken."""

    pause_samples: int
    phrase: Phrase | None
    segment_id: int = 0
    events: deque[Event] = field(default_factory=deque)
    is_mark: bool = False


class Requester:
    """Keeps `parts` topped up, in spoken order, and sets `news` whenever the consumer has something to look at.

    It holds no reference to its consumer, so that both are freed without a garbage collection.
    """

    def __init__(self, front_end: FrontEnd, options: Options, account: Account) -> None:
        catalog, pool = front_end.catalog, front_end.pool
        model_id = catalog.find_voice(options)[0].id
        self._ticket = Ticket(pool.ledger, model_id, options.stream, account)
        pool.check_status()
        self._ticket.check()  # before any costly set-up; the check that counts comes with the first phrase
        self._reading = Reading(catalog, front_end.scribes, options, self._ticket.speed)
        card, self._narrator, self._text = self._reading.card, self._reading.narrator, self._reading.text
        self._usual_seconds = card.usual_seconds
        self._most_parts = LIVE_PHRASES
        self.sample_rate = card.sample_rate
        self.parts: deque[Part] = deque()
        self.news = asyncio.Event()
        self.exhausted = False
        """No more parts will come."""
        self.error: Exception | None = None
        self._model_id, self._pool, self._options = model_id, pool, options
        self._seed = random.getrandbits(64) if options.seed is None else options.seed
        self._loop = asyncio.get_running_loop()
        self._unrequested: deque[Part] = deque()
        # For each mark that reading has not reached, what was written after it.
        self._marks: deque[list[Callable[[], None]]] = deque()
        self._segments = self._in_progress = 0
        self._playback = Playback()
        self._first_requested_at = 0.0
        self._playing = False  # if so, a gap is our doing, and not that of late text or a stalled reader
        self._text_ended = self._feed_is_due = False
        self._idle_timer: asyncio.TimerHandle | None = None

    def add_text(self, text: str, end: bool) -> None:
        if self._text_ended and text:
            raise SpeechError("invalid_request", "text came after the utterance's end", "text")
        self._ticket.note_text(len(text), end)
        self._write(partial(self._text.push, text))
        self._stop_idle_timer()
        if end:
            self._text_ended = True
            self._write(self._text.flush)
        elif not self.exhausted:
            self._idle_timer = self._loop.call_later(self._options.idle_ms / 1000, self._on_idle)
        self._feed()

    def flush(self) -> None:
        self._write(self._text.flush)
        self._feed()

    def mark(self) -> None:
        """Flush, and follow the text so far with a part that `is_mark`."""
        self._write(self._text.flush)
        self._marks.append([])
        self._feed()

    def retire_part(self) -> None:
        """The consumer has taken all of the first part, which makes room for another."""
        self.parts.popleft()
        self._feed_soon()

    def stop(self, error: Exception | None = None) -> None:
        """Drop every part, here and in the workers."""
        self.exhausted, self.error = True, self.error or error
        self._stop_idle_timer()
        while self.parts:
            self._pool.cancel(self.parts.pop().segment_id)
        self._in_progress = 0
        self._reading.clear()
        self._unrequested.clear()
        self._update_ticket()
        self.news.set()

    def _write(self, write: Callable[[], None]) -> None:
        """Text waits behind a mark, so that the mark is reached exactly when the text stream runs dry."""
        if self._marks:
            self._marks[-1].append(write)
        else:
            write()

    def _feed(self) -> None:
        """Request the next phrase if there is room. One a turn, so that a long text delays no other connection."""
        self._feed_is_due = False
        if self.exhausted:
            return
        live = self._options.stream
        awaits_previous = self._in_progress and (live or self._narrator.awaits_memory)
        try:
            if len(self.parts) < self._most_parts and not awaits_previous:
                self._advance()
            if live and self.parts and not self._unrequested:
                self._reading.look_ahead()  # so that admission knows whether more will come
            self._update_ticket()
        except Exception as error:  # this runs from the event loop, where nobody would catch it
            self.stop(error)

    def _advance(self) -> None:
        if self._unrequested or self._read_sentence() or self._pass_mark():
            if self._unrequested:
                self._request(self._unrequested.popleft())
            self._feed_soon()
        elif self._text_ended and not self._reading.has_more:
            self.exhausted = True
            self.news.set()

    def _feed_soon(self) -> None:
        if not self._feed_is_due and not self.exhausted:
            self._feed_is_due = True
            self._loop.call_soon(self._feed)

    def _read_sentence(self) -> bool:
        if not (sentence := self._reading.take(self._feed_soon)):
            return False
        pause_seconds, phrases = sentence
        parts = [Part(0, phrase) for phrase in phrases]
        if pause_samples := round(pause_seconds * self.sample_rate):
            parts = parts or [Part(0, None, events=deque([Done()]))]
            parts[0].pause_samples = pause_samples
        self._unrequested.extend(parts)
        return True

    def _pass_mark(self) -> bool:
        if not self._marks or self._reading.has_more:
            return False
        for write in self._marks.popleft():
            write()
        self._unrequested.append(Part(0, None, events=deque([Done()]), is_mark=True))
        return True

    def _request(self, part: Part) -> None:
        now, options = time.monotonic(), self._options
        if part.phrase and not self._segments:
            self._ticket.check()
        self.parts.append(part)
        self._playing = options.stream and self._playback.dry_at > now
        if part.pause_samples:
            self._playback.deliver(part.pause_samples / self.sample_rate, now)
            self._ticket.note_pause(part.pause_samples / self.sample_rate)
        if part.pause_samples or part.is_mark:
            self.news.set()
        if part.phrase is None:
            return
        if not self._segments and options.stream:
            self._first_requested_at = now
        seed = hashlib.blake2b(f"{self._seed} {self._segments}".encode(), digest_size=8).digest()
        lead_seconds = self._playback.lead_seconds(now)
        self._ticket.note_phrase(self._usual_seconds(part.phrase) / options.speed, lead_seconds)
        if not options.stream:
            self._most_parts = self._ticket.file_phrases()
        segment = Segment(
            id=0,
            model=self._model_id,
            tokens=part.phrase.tokens,
            speaker=self._narrator.speaker,
            speed=options.speed,
            seed=int.from_bytes(seed) >> 2,
            lead_seconds=lead_seconds if options.stream else None,
            timed=options.timestamps,
            details=self._narrator.details(part.phrase),
            turn_seconds=0.0 if options.stream else self._ticket.turn_seconds(self._in_progress),
        )
        part.segment_id = self._pool.submit(segment, partial(self._on_event, part))
        self._segments += 1
        self._in_progress += 1

    def _on_event(self, part: Part, event: Event) -> None:
        if isinstance(event, Audio):
            now = time.monotonic()
            if now > self._playback.dry_at and self._playing:
                metrics.UNDERRUNS.inc()
            self._playing = self._options.stream
            self._playback.deliver(len(event.pcm) / 2 / self.sample_rate, now)
            if self._first_requested_at:
                metrics.FIRST_AUDIO_SECONDS.observe(now - self._first_requested_at)
                self._first_requested_at = 0.0
        elif isinstance(event, Memory):
            self._narrator.remember(event.memory)
            return
        elif isinstance(event, Done):
            self._in_progress -= 1
            self._update_ticket()  # now, or the next request of a client that hears this one end could find no room
            self._feed_soon()
        elif isinstance(event, Failed):
            self.stop(SpeechError("internal", event.reason))
        part.events.append(event)
        self.news.set()

    def _update_ticket(self) -> None:
        has_more, lead_seconds = (
            bool(self._unrequested) or self._reading.has_more,
            self._playback.lead_seconds(time.monotonic()),
        )
        self._ticket.update(in_progress=bool(self._in_progress), has_more=has_more, lead_seconds=lead_seconds)

    def _on_idle(self) -> None:
        self._write(self._text.idle)
        self._feed()

    def _stop_idle_timer(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()
            self._idle_timer = None
