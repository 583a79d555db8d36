"""Characters with their times, made from timed words. A word's characters share its time evenly."""

import re
from collections.abc import AsyncIterator, Iterable
from typing import NamedTuple

from evenvox.engine.frontend.utterance import Utterance
from evenvox.engine.speech import TimedWord
from evenvox.engine.text.characters import UNSPACED_LETTER
from evenvox.server.formats import Format, encoded

SEARCH_CHARS = 2000  # how much markup may lie between two words
INNER_MARKUP_CHARS = 3
HELD_BACK_SECONDS = 0.1  # more than a resampler keeps
_LETTERS = re.compile(r"[^\W_]+")


async def audio_with_words(
    utterance: Utterance, audio_format: Format, bit_rate: int | None, most_bytes: int
) -> AsyncIterator[tuple[bytes, tuple[TimedWord, ...]]]:
    """Words come with the first of their audio, or alone if the model times them only once it has spoken them."""
    held: tuple[TimedWord, ...] = ()
    async for audio, words in encoded(utterance, audio_format, bit_rate):
        held += words
        for start in range(0, len(audio), most_bytes):
            if not utterance.cancelled:
                yield audio[start : start + most_bytes], held
                held = ()
        if held and held[-1].end < utterance.audio_seconds + HELD_BACK_SECONDS:
            yield b"", held
            held = ()


Run = tuple[str, float, float]
"""Some text, and the seconds at which it starts and ends."""


class Characters(NamedTuple):
    """In milliseconds."""

    chars: list[str]
    starts: list[int]
    ends: list[int]


class Aligner:
    """Goes through one utterance, and never back in time. Times count from its start."""

    def __init__(self, is_relative: bool = False) -> None:
        """If it `is_relative`, they count from the end of the characters that it gave last."""
        self._is_relative, self._reached_ms = is_relative, 0

    def _spread(self, runs: list[Run]) -> Characters:
        reached, starts, ends = self._reached_ms, [], []
        origin = reached if self._is_relative else 0
        for text, start, end in runs:
            if count := len(text):
                first = max(round(1000 * start), reached)
                reached = max(round(1000 * end), first)
                span = reached - first
                edge = first = first - origin
                for index in range(1, count + 1):
                    starts.append(edge)
                    ends.append(edge := first + span * index // count)
        self._reached_ms = reached
        return Characters(list("".join([run[0] for run in runs])), starts, ends)


class WordAligner(Aligner):
    """The words alone. Each has a space after it, since clients take a word for unfinished until they see one."""

    def __init__(self, spaces_every_script: bool = False, is_relative: bool = False) -> None:
        super().__init__(is_relative)
        self._spaces_every_script = spaces_every_script

    def align(self, words: Iterable[TimedWord]) -> Characters:
        runs: list[Run] = []
        for word in words:
            runs.append((word.text, word.start, word.end))
            if self._spaces_every_script or not UNSPACED_LETTER.search(word.text):
                runs.append((" ", word.end, word.end))
        return self._spread(runs)


class TextAligner(Aligner):
    """Every character of the text, so that an index into one is an index into the other."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self._text, self._cursor = text, 0

    def align(self, words: Iterable[TimedWord]) -> Characters:
        """What lies between two words takes the time between them."""
        runs: list[Run] = []
        for word in words:
            start, end = self._find(word.text)
            runs += (self._text[self._cursor : start], 0, word.start), (self._text[start:end], word.start, word.end)
            self._cursor = end
        return self._spread(runs)

    def rest(self, seconds: float) -> Characters:
        return self._spread([(self._text[self._cursor :], 0, seconds)])

    def _find(self, word: str) -> tuple[int, int]:
        """Its first run of letters places it, since markup may stand within it. A word that is not there is empty."""
        text, cursor = self._text, self._cursor
        for start in (cursor, cursor + 1):
            if text.startswith(word, start):
                return start, start + len(word)
        first = _LETTERS.search(word)
        if not first or (start := text.find(first[0], cursor, cursor + SEARCH_CHARS)) < 0:
            return cursor, cursor
        end = start + len(first[0])
        for char in word[first.end() :]:
            end = max(text.find(char, end, end + INNER_MARKUP_CHARS + 1) + 1, end)
        return start, end
