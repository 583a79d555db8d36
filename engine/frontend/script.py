"""An utterance's text as it is written, and the parts in which it is spoken."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from evenvox.engine.errors import SpeechError
from evenvox.engine.frontend.cast import Role
from evenvox.engine.frontend.reading import Reading
from evenvox.engine.frontend.trimming import Trimmer
from evenvox.engine.messages import Event
from evenvox.engine.models.card import Phrase
from evenvox.engine.text.direction import FASTEST, LOUDEST, SLOWEST, UNDIRECTED, Direction

CHARS_PER_SECOND = 15


class Manner(NamedTuple):
    """Who speaks a part, and how."""

    role: Role
    sample_rate: int
    speed: float
    """The model's own."""
    stretch: float
    """How many times faster than that it is played."""
    volume: float


@dataclass(slots=True)
class Part:
    """A pause, then a phrase or a mark, with the events that have come for it and not been taken."""

    manner: Manner
    pause_samples: int = 0
    phrase: Phrase | None = None
    is_mark: bool = False
    seconds: float = 0.0
    """What the model is expected to make of the phrase."""
    trimmer: Trimmer | None = None
    segment_id: int = 0
    events: deque[Event] = field(default_factory=deque)


class Script:
    def __init__(self, reading: Reading, speed: float, volume: float) -> None:
        self.reading, self._speed, self._volume = reading, speed, volume
        self._direction = UNDIRECTED
        self.manner = self._manner_of(reading.cast.lead, UNDIRECTED)
        """That of the latest phrase to be read."""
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
        return self.reading.chars_left / CHARS_PER_SECOND / self.manner.speed + sum(part.seconds for part in self.parts)

    def add_text(self, text: str, end: bool, ends_paragraph: bool) -> None:
        if self.has_ended and text:
            raise SpeechError("invalid_request", "text came after the utterance's end", "text")
        is_whole = end and not self.chars
        self.chars += len(text)
        if is_whole:
            self.reading.rehearse(text)
        self.reading.text.push(f"{text}\n\n" if ends_paragraph else text)
        if end:
            self.has_ended = True
            self.reading.text.flush()

    def read(self, wake: Callable[[], None]) -> bool:
        """Do a bounded amount of reading into `parts`. False if there is none to do until text comes, or `wake`."""
        if not (taken := self.reading.take(wake)):
            return False
        sentence, role, phrases = taken
        if phrases and (sentence.direction is not self._direction or role is not self.manner.role):
            self._direction, self.manner = sentence.direction, self._manner_of(role, sentence.direction)
        manner = self.manner
        parts = [Part(manner, phrase=each, seconds=role.card.usual_seconds(each) / manner.speed) for each in phrases]
        if parts and sentence.runs_on:
            parts[-1].trimmer = Trimmer(manner.sample_rate)
        if pause_samples := round(sentence.pause_seconds * manner.sample_rate):
            parts = parts or [Part(manner)]
            parts[0].pause_samples = pause_samples
        self.parts += [Part(manner, is_mark=True)] if sentence.is_mark else parts
        return True

    def _manner_of(self, role: Role, direction: Direction) -> Manner:
        asked = min(max(self._speed * direction.rate, SLOWEST), FASTEST)
        speed, volume = role.card.own_speed(asked), min(self._volume * direction.volume, LOUDEST)
        return Manner(role, role.card.sample_rate, speed, asked / speed, volume)
