"""Who speaks a stretch of text and how, as its tags have it."""

import re
from collections.abc import Callable, Collection
from typing import NamedTuple

from .guessing import Guesser
from .languages import find_language

SLOWEST, FASTEST, LOUDEST = 0.25, 4, 10


class Direction(NamedTuple):
    voice: str | None = None
    """None is the request's, and "" any voice of the `language`."""
    language: str | None = None
    rate: float = 1.0
    """Times the request's speed."""
    volume: float = 1.0
    """Times the request's volume."""


UNDIRECTED = Direction()


class Dialect(NamedTuple):
    """What the text reader must know of a voice."""

    language: str
    max_chars: int
    """Limits the length of `Sentence.text`."""
    tags: Collection[str] = ()
    """The model's own, in square or angle brackets, which pass through untouched."""
    may_be: Collection[str] = ()
    """The codes of other languages, whose rules a clause gets if it is clearly in one."""
    takes_phonemes: bool = True
    model: str = "the model"
    keeps_dashes: bool = False


class Casting:
    """Gives each direction's dialect. All voices are like the `usual` one, unless its owner sets `find`."""

    def __init__(self, usual: Dialect) -> None:
        self.usual = usual
        self.find: Callable[[Direction], Dialect] | None = None
        """It raises an error of its own for a voice or language that it cannot give."""
        self._guessers: dict[tuple[str, bool], Guesser] = {}

    def __call__(self, direction: Direction) -> Dialect:
        if self.find:
            return self.find(direction)
        return self.usual._replace(language=direction.language, may_be=()) if direction.language else self.usual

    def guesser(self, dialect: Dialect) -> Guesser:
        """Voices that start in the same language share one, so an answer is read like its question."""
        if (key := (dialect.language, bool(dialect.may_be))) not in self._guessers:
            self._guessers[key] = Guesser(find_language(dialect.language), dialect.may_be)
        return self._guessers[key]


_RATES = {"x-slow": 0.5, "slow": 0.75, "medium": 1.0, "default": 1.0, "normal": 1.0, "fast": 1.25, "x-fast": 1.5}
_VOLUMES = {"silent": 0.0, "x-soft": 0.25, "soft": 0.5, "medium": 1.0, "default": 1.0, "loud": 1.5, "x-loud": 2.0}
_AMOUNT = re.compile(r"([+-]?(?:[0-9]{1,6}(?:\.[0-9]*)?|\.[0-9]+)) ?(%|x|db|)")
_LARGEST_PLAIN_FACTOR = 2  # SSML 1.0's volumes run from 0 to 100, but nobody means 1.5 of that


def rate_of(value: str, around: float) -> float:
    """A signed value changes the rate `around` it, and any other takes its place."""
    rate = _RATES.get(value.lower())
    if (amount := _AMOUNT.fullmatch(value.lower())) and amount[2] != "db":
        rate = _applied(amount, 100 if amount[2] == "%" else 1, around)
    if rate is None or not SLOWEST <= rate <= FASTEST:
        allowed = f"a factor from {SLOWEST} to {FASTEST}, a percentage such as 80% or +20%, or {', '.join(_RATES)}"
        raise ValueError(f"the rate {value[:40]!r} must come to {allowed}")
    return rate


def volume_of(value: str, around: float, *, is_ratio: bool) -> float:
    """As `rate_of`. Decibels are always a change."""
    volume = _VOLUMES.get(value.lower())
    if amount := _AMOUNT.fullmatch(value.lower()):
        if amount[2] == "db":
            volume = around * 10 ** (min(float(amount[1]), 1000) / 20)
        else:
            is_factor = amount[2] == "x" or (
                not amount[2] and (is_ratio or abs(float(amount[1])) <= _LARGEST_PLAIN_FACTOR)
            )
            volume = _applied(amount, 1 if is_factor else 100, around)
    if volume is None or not 0 <= volume <= LOUDEST:
        allowed = f"a factor from 0 to {LOUDEST}, a change such as +6dB or -20%, or {', '.join(_VOLUMES)}"
        raise ValueError(f"the volume {value[:40]!r} must come to {allowed}")
    return volume


def _applied(amount: re.Match[str], whole: int, around: float) -> float:
    share = float(amount[1]) / whole
    return around * (1 + share) if amount[1][0] in "+-" else share
