"""What comes back. All audio is mono, 16-bit little-endian PCM."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from evenvox.clients.files import saving

_SAMPLE_BYTES = 2


class Word(NamedTuple):
    """Times are in seconds from the start of the utterance."""

    text: str
    start: float
    end: float


@dataclass(frozen=True, slots=True)
class _Audio:
    pcm: bytes = field(repr=False)
    sample_rate: int
    words: tuple[Word, ...] = ()

    @property
    def seconds(self) -> float:
        return len(self.pcm) / (_SAMPLE_BYTES * self.sample_rate)


@dataclass(frozen=True, slots=True)
class Chunk(_Audio):
    """The next part of an utterance: whole samples, or the timings of some words with an empty `pcm`."""


@dataclass(frozen=True, slots=True)
class Speech(_Audio):
    """A whole utterance."""

    @classmethod
    def join(cls, chunks: Sequence[Chunk], sample_rate: int) -> Self:
        words = tuple(word for chunk in chunks for word in chunk.words)
        return cls(b"".join(chunk.pcm for chunk in chunks), sample_rate, words)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file in the format that its extension names. A failure leaves an earlier file as it was."""
        saving.save(path, self.pcm, self.sample_rate)
