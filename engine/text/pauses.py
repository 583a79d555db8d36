"""Silence between sentences: the defaults, and what the caller asks for with `<break>` or `[pause]`."""

import re
from dataclasses import dataclass

SENTENCE_SECONDS = 0.15
MAX_SECONDS = 30.0


@dataclass(frozen=True, slots=True)
class Break:
    """Ends the sentence before it. A requested break replaces the default pause."""

    seconds: float
    requested: bool = False


SENTENCE = Break(SENTENCE_SECONDS)
LINE = Break(0.3)
PARAGRAPH = Break(0.5)

_DURATION = re.compile(r"(?<!<ns)(\d+\.?\d*|\.\d+) ?(ms|milli|m)?")
_SECONDS_PER_UNIT = {None: 1.0, "ms": 0.001, "milli": 0.001, "m": 60.0}
_STRENGTH = re.compile(r"none|x-weak|weak|x-strong|strong")
_STRENGTH_SECONDS = {"none": 0.0, "x-weak": 0.1, "weak": 0.25, "strong": 0.75, "x-strong": 1.25}


def requested_break(tag: str) -> Break:
    """Reads `<break time="500ms"/>`, `<break strength="weak"/>`, `[pause:0.5s]` or a bare tag."""
    tag = tag.lower()
    if duration := _DURATION.search(tag):
        return Break(float(duration[1]) * _SECONDS_PER_UNIT[duration[2]], requested=True)
    strength = _STRENGTH.search(tag)
    return Break(_STRENGTH_SECONDS[strength[0]] if strength else PARAGRAPH.seconds, requested=True)


class Silence:
    """The pause owed before the next sentence."""

    def __init__(self) -> None:
        self._default = 0.0
        self._after_speech = False
        self.requested: float | None = None

    def add(self, pause: Break) -> None:
        if not pause.requested:
            self._default = max(self._default, pause.seconds)
            return
        seconds = (self.requested or 0.0) + pause.seconds
        if seconds > MAX_SECONDS:
            raise ValueError(f"a pause of {seconds:g} seconds is over the limit of {MAX_SECONDS:g} seconds")
        self.requested = seconds

    def take(self, *, before_speech: bool = True) -> float:
        default = self._default if self._after_speech else 0.0
        seconds = default if self.requested is None else self.requested
        self._default, self.requested, self._after_speech = 0.0, None, before_speech
        return seconds
