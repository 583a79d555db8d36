"""The part of a model that front ends use. It needs neither torch nor the weights."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from evenvox.engine.text import Sentence

if TYPE_CHECKING:
    from evenvox.engine.runtime import Model, Runtime


class WordTokens(NamedTuple):
    """A word as the caller wrote it, and the tokens that speak it."""

    text: str
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Phrase:
    """As much of a sentence as the model takes at once."""

    tokens: list[int]
    words: Sequence[WordTokens] = ()


class Card(ABC):
    id: str
    sample_rate: int
    language: str
    max_chars: int
    """The longest sentence to hand to `tokenize`."""
    voices: Mapping[str, int]
    """Each voice's speaker number. The first is the default."""

    @abstractmethod
    def check_language(self, language: str) -> None:
        """Raise a `SpeechError` if text cannot be read in that language."""

    @abstractmethod
    def tokenize(self, sentence: Sentence, language: str | None, timed: bool) -> list[Phrase]:
        """No phrases if there is nothing to say. Their `words` are filled in only if `timed`."""

    @abstractmethod
    def load(self, runtime: "Runtime") -> "Model":
        """Load the weights and warm up. Only workers call this."""
