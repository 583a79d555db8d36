"""Characters with their times, made from timed words. A word's characters share its time evenly."""

import re
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass, field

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


@dataclass(slots=True)
class Characters:
    """In milliseconds from the utterance's start."""

    chars: list[str] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)
    ends: list[int] = field(default_factory=list)


class Aligner:
    """Goes through one utterance, and never back in time."""

    def __init__(self) -> None:
        self.reached_ms = 0

    def _add(self, characters: Characters, text: str, start: float, end: float) -> None:
        if count := len(text):
            first = max(round(1000 * start), self.reached_ms)
            self.reached_ms = max(round(1000 * end), first)
            edges = [first + (self.reached_ms - first) * index // count for index in range(count + 1)]
            characters.chars += text
            characters.starts += edges[:-1]
            characters.ends += edges[1:]


class WordAligner(Aligner):
    """The words alone. Each has a space after it, since clients take a word for unfinished until they see one."""

    def __init__(self, spaces_every_script: bool = False) -> None:
        super().__init__()
        self._spaces_every_script = spaces_every_script

    def align(self, words: Iterable[TimedWord]) -> Characters:
        characters = Characters()
        for word in words:
            self._add(characters, word.text, word.start, word.end)
            if self._spaces_every_script or not UNSPACED_LETTER.search(word.text):
                self._add(characters, " ", word.end, word.end)
        return characters


class TextAligner(Aligner):
    """Every character of the text, so that an index into one is an index into the other."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self._text, self._cursor = text, 0

    def align(self, words: Iterable[TimedWord]) -> Characters:
        """What lies between two words takes the time between them."""
        characters = Characters()
        for word in words:
            start, end = self._find(word.text)
            self._add(characters, self._text[self._cursor : start], 0, word.start)
            self._add(characters, self._text[start:end], word.start, word.end)
            self._cursor = end
        return characters

    def rest(self, seconds: float) -> Characters:
        self._add(characters := Characters(), self._text[self._cursor :], 0, seconds)
        return characters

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
