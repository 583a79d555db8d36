"""What comes out of the text reader: sentences, and where each written word lies in them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from itertools import pairwise
from typing import overload

from msgspec import Struct

from .characters import UNSPACED, UNSPACED_LETTER, has_speech
from .direction import UNDIRECTED, Direction


class Word(Struct, frozen=True, gc=False):
    """A word as the caller wrote it, with its punctuation, and the span of `Sentence.text` that speaks it."""

    text: str
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Pronunciation:
    """The caller's own IPA for a span of `Sentence.text`, which holds the written words, or the IPA if `is_bare`."""

    ipa: str
    start: int
    end: int
    is_bare: bool = False

    def moved(self, chars: int) -> "Pronunciation":
        return Pronunciation(self.ipa, self.start + chars, self.end + chars, self.is_bare)


@dataclass(frozen=True, slots=True)
class Sentence:
    """Exactly what the model is to say, and the silence to insert before it. A pure pause has no text."""

    text: str
    words: Sequence[Word]
    pause_seconds: float
    is_mark: bool = False
    """Whether it only says that all the text before a mark has been popped."""
    pronunciations: Sequence[Pronunciation] = ()
    """In order, and not overlapping."""
    direction: Direction = UNDIRECTED
    runs_on: bool = False
    """Whether only a change of direction, and no punctuation, divides it from the next."""


class Alignment:
    """A written passage and its reading, which have the same number of spaces (see `rewriting`)."""

    def __init__(self, written: str, spoken: str) -> None:
        self._written = written
        self._spoken = spoken
        self.text = " ".join(spoken.split())

    @cached_property
    def words(self) -> list[Word]:
        words: list[Word] = []
        offset, may_divide = 0, UNSPACED_LETTER.search(self._written)
        for written, slot in zip(self._written.split(" "), self._spoken.split(" "), strict=True):
            if spoken := " ".join(slot.split()):
                if may_divide and UNSPACED_LETTER.search(written):
                    words += _divide(written, spoken, offset)
                elif has_speech(spoken):
                    words.append(Word(written, offset, offset + len(spoken)))
                offset += len(spoken) + 1
        return words


class LazyWords(Sequence[Word]):
    """The words that begin in a stretch of an alignment. Most requests never ask for them."""

    def __init__(self, alignment: Alignment, start: int, end: int) -> None:
        self._alignment = alignment
        self._start = start
        self._end = end

    @cached_property
    def _words(self) -> list[Word]:
        if self._end - self._start == len(self._alignment.text):
            return self._alignment.words
        return [
            Word(word.text, word.start - self._start, min(word.end, self._end) - self._start)
            for word in self._alignment.words
            if self._start <= word.start < self._end
        ]

    @overload
    def __getitem__(self, index: int) -> Word: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Word]: ...
    def __getitem__(self, index: int | slice) -> Word | Sequence[Word]:
        return self._words[index]

    def __iter__(self) -> Iterator[Word]:
        return iter(self._words)

    def __len__(self) -> int:
        return len(self._words)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self._words == list(other)

    def __repr__(self) -> str:
        return repr(self._words)


_UNSPACED_WORD = re.compile(rf"\W*(?:[{UNSPACED}]|[^{UNSPACED}，。、；：！？]+)[，。、；：！？”’」』）》,.!?]*")


def _divide(written: str, spoken: str, offset: int) -> Iterator[Word]:
    """In a script without spaces, every character that is read as written counts as a word."""
    anchors = {}
    for source, target, size in SequenceMatcher(None, written, spoken, autojunk=False).get_matching_blocks():
        anchors.update({source + step: target + step for step in range(size + 1)})
    edges = [(0, 0)]
    for word in _UNSPACED_WORD.finditer(written):
        if word.start() and edges[-1][1] < anchors.get(word.start(), 0) < len(spoken):
            edges.append((word.start(), anchors[word.start()]))
    for (left, start), (right, end) in pairwise([*edges, (len(written), len(spoken))]):
        if has_speech(said := spoken[start:end]):
            yield Word(written[left:right], offset + end - len(said.lstrip()), offset + start + len(said.rstrip()))
