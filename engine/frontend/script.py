"""An utterance's text as it is written, and the parts in which it is spoken."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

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
        self.reading.text.push(text)
        if end:
            self.has_ended = True
            self.reading.text.flush()

    def read(self, wake: Callable[[], None]) -> bool:
        """Do a bounded amount of reading into `parts`. False if there is none to do until text comes, or `wake`."""
        if not (taken := self.reading.take(wake)):
            return False
        card, (sentence, phrases) = self.reading.card, taken
        parts = [Part(phrase=phrase, seconds=card.usual_seconds(phrase) / self.speed) for phrase in phrases]
        if pause_samples := round(sentence.pause_seconds * card.sample_rate):
            parts = parts or [Part()]
            parts[0].pause_samples = pause_samples
        self.parts += [Part(is_mark=True)] if sentence.is_mark else parts
        return True
