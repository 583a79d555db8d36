"""An utterance's text as it is written, and the parts in which it is spoken."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from evenvox.engine.errors import SpeechError
from evenvox.engine.frontend.reading import Reading
from evenvox.engine.messages import Event
from evenvox.engine.models.card import Phrase

CHARS_PER_SECOND = 15


@dataclass(slots=True)
class Part:
    """A pause, then a phrase or a mark, with the events that have come for it and not been taken."""

    pause_samples: int = 0
    phrase: Phrase | None = None
    is_mark: bool = False
    seconds: float = 0.0
    """What the model is expected to make of the phrase."""
    segment_id: int = 0
    events: deque[Event] = field(default_factory=deque)


class Script:
    def __init__(self, reading: Reading, speed: float) -> None:
        self.reading, self.speed = reading, reading.card.own_speed(speed)
        self.stretch = speed / self.speed
        """How many times faster than the model's `speed` it is played."""
        self.parts: deque[Part] = deque()
        """Read, and not yet requested."""
        self.chars = 0
        self.has_ended = False
        # For each mark that reading has not reached, what was written after it.
        self._marks: deque[list[Callable[[], None]]] = deque()

    @property
    def has_more(self) -> bool:
        """Whether something is known to be left to say."""
        return bool(self.parts) or self.reading.has_more

    @property
    def seconds_left(self) -> float:
        """Roughly the model's speech for what has not been requested."""
        return self.reading.chars_left / CHARS_PER_SECOND / self.speed + sum(part.seconds for part in self.parts)

    def add_text(self, text: str, end: bool) -> None:
        if self.has_ended and text:
            raise SpeechError("invalid_request", "text came after the utterance's end", "text")
        self.chars += len(text)
        self._write(partial(self.reading.text.push, text))
        if end:
            self.has_ended = True
            self.flush()

    def flush(self) -> None:
        self._write(self.reading.text.flush)

    def idle(self) -> None:
        self._write(self.reading.text.idle)

    def mark(self) -> None:
        """Flush, and follow the text so far with a part that `is_mark`."""
        self.flush()
        self._marks.append([])

    def read(self, wake: Callable[[], None]) -> bool:
        """Do a bounded amount of reading into `parts`. False if there is none to do until text comes, or `wake`."""
        if sentence := self.reading.take(wake):
            card, (pause_seconds, phrases) = self.reading.card, sentence
            parts = [Part(0, phrase, seconds=card.usual_seconds(phrase) / self.speed) for phrase in phrases]
            if pause_samples := round(pause_seconds * card.sample_rate):
                parts = parts or [Part()]
                parts[0].pause_samples = pause_samples
            self.parts += parts
            return True
        if not self._marks or self.reading.has_more:
            return False
        for write in self._marks.popleft():
            write()
        self.parts.append(Part(is_mark=True))
        return True

    def _write(self, write: Callable[[], None]) -> None:
        """Text waits behind a mark, so that the mark is reached exactly when the text stream runs dry."""
        if self._marks:
            self._marks[-1].append(write)
        else:
            write()
