"""Groups timed words into what a viewer can read at a glance."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from rich.cells import cell_len

from evenvox.engine.speech import TimedWord
from evenvox.engine.text.characters import UNSPACED
from evenvox.engine.text.pauses import LINE, SENTENCE_SECONDS

MAX_LINE_CELLS = 42  # a Chinese character takes two
MAX_CUE_SECONDS = 6.0
MAX_BREATH_SECONDS = 1.0  # a longer silence after a comma was asked for
MAX_SENTENCE_WORDS = 200  # bounds what is held of a text with no punctuation

_WIDE_MARKS = "，。、；：！？（）《》「」『』"
_CLOSERS = "\"'”’)\\]）》」』"
_UNSPACED = re.compile(f"[{UNSPACED}{_WIDE_MARKS}]")
_WORD = re.compile(rf"[“‘（《「『]*(?:[{UNSPACED}]|[^\s{UNSPACED}{_WIDE_MARKS}]+)[，。、；：！？,.;:!?…{_CLOSERS}]*|\S")
_SEVERAL_WORDS = re.compile(rf"\s|[{UNSPACED}]{{4}}")
_SENTENCE_END = re.compile(rf"[.!?…。！？][{_CLOSERS}]*$")
_CLAUSE_END = re.compile(rf"[,;:—，、；：][{_CLOSERS}]*$")


class Cue(NamedTuple):
    start: float
    end: float
    lines: list[str]


class CueMaker:
    """Holds the words of one sentence at a time."""

    def __init__(self) -> None:
        self.estimated = False
        """Whether the model timed whole sentences, so that the times within them are guesses."""
        self._sentence: list[TimedWord] = []

    def add(self, timed: TimedWord) -> Iterator[Cue]:
        is_phrase = bool(_SEVERAL_WORDS.search(timed.text))
        self.estimated |= is_phrase
        for word in _spread(timed) if is_phrase else [timed]:
            if len(self._sentence) >= MAX_SENTENCE_WORDS or (self._sentence and _ends(self._sentence[-1], word)):
                yield from self.flush()
            self._sentence.append(word)

    def flush(self) -> list[Cue]:
        words, self._sentence = self._sentence, []
        return _cues(words) if words else []


def _spread(phrase: TimedWord) -> Iterator[TimedWord]:
    """Shares a phrase's time among its words by their length."""
    texts = _WORD.findall(phrase.text)
    edges = list(accumulate(map(cell_len, texts), initial=0))
    times = [phrase.start + (phrase.end - phrase.start) * edge / max(edges[-1], 1) for edge in edges]
    return (TimedWord(text, start, end) for text, (start, end) in zip(texts, pairwise(times), strict=True))


def _ends(word: TimedWord, following: TimedWord) -> bool:
    """The text reader has found the sentences: it pauses after "late." and a heading, but not after "Dr."."""
    gap_seconds = following.start - word.end + 0.03  # a model's times are only good to a frame or two
    if _SENTENCE_END.search(word.text):
        return gap_seconds >= SENTENCE_SECONDS
    return gap_seconds >= (MAX_BREATH_SECONDS if _CLAUSE_END.search(word.text) else LINE.seconds)


def _cues(words: Sequence[TimedWord]) -> list[Cue]:
    start, end, lines = words[0].start, words[-1].end, _lines(words)
    if lines and (end - start <= MAX_CUE_SECONDS or len(words) == 1):
        return [Cue(start, end, lines)]
    cut = _cuts(words)[0]
    return _cues(words[:cut]) + _cues(words[cut:])


def _lines(words: Sequence[TimedWord]) -> list[str] | None:
    """One line or two, if the words fit. A single word is never broken."""
    if cell_len(whole := _join(words)) <= MAX_LINE_CELLS or len(words) == 1:
        return [whole]
    if cell_len(whole) > 2 * MAX_LINE_CELLS + 1:
        return None
    pairs = ([_join(words[:cut]), _join(words[cut:])] for cut in _cuts(words))
    return next((lines for lines in pairs if max(map(cell_len, lines)) <= MAX_LINE_CELLS), None)


def _cuts(words: Sequence[TimedWord]) -> list[int]:
    """The places between words, best first: near the middle, and after a clause unless that leaves a stub."""
    edges = list(accumulate((cell_len(word.text) + 1 for word in words), initial=0))

    def awkwardness(cut: int) -> float:
        return abs(edges[cut] / edges[-1] - 0.5) - (0.3 if _CLAUSE_END.search(words[cut - 1].text) else 0)

    return sorted(range(1, len(words)), key=awkwardness)


def _join(words: Sequence[TimedWord]) -> str:
    text = words[0].text
    for word in words[1:]:
        text += word.text if _UNSPACED.search(text[-1:] + word.text[:1]) else f" {word.text}"
    return text
