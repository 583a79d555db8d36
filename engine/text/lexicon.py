"""The caller's own pronunciations."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping

from .characters import UNSPACED, clean
from .ipa import between_slashes
from .rewriting import fill_slots

_MAX_ENTRY_CHARS = 200
# An entry starts and ends on the edges of these: a word, a character of a script without spaces, or a symbol.
_TOKEN = re.compile(rf"[^\W{UNSPACED}]+|\S")
_CLAUSE_MARK = re.compile("..[,;:，；：]")


class Lexicon:
    """Maps a word or phrase to its respelling or `/IPA/`. Entries override those of `base`, which is not copied.

    An entry in lower case matches any case; one with a capital matches only as written. The longest entry wins.
    """

    def __init__(self, entries: Mapping[str, str], base: "Lexicon | None" = None) -> None:
        self._respellings: dict[str, str] = {}
        self._lengths: dict[str, set[int]] = {}  # of the entries that start with a token
        self._clause_marks: set[str] = set()
        self._layers: tuple[Lexicon, ...] = (self, *base._layers) if base else (self,)
        self.has_phonemes: bool = bool(base and base.has_phonemes)
        for written, respelling in entries.items():
            if max(len(written), len(respelling)) > _MAX_ENTRY_CHARS:
                raise ValueError(f"the lexicon entry {written[:30]!r} is over {_MAX_ENTRY_CHARS} characters long")
            key = _tidy(written)
            if not (first := _TOKEN.match(key)):
                raise ValueError("a lexicon entry has no word to respell")
            self._respellings[key] = _tidy(respelling)
            self.has_phonemes |= bool(between_slashes(self._respellings[key]))
            self._lengths.setdefault(first[0].lower(), set()).add(len(key))
            self._clause_marks.update(_CLAUSE_MARK.findall(key.lower()))

    def has_phrase_with(self, clause_mark: str) -> bool:
        """Whether an entry contains these two letters and the comma or colon after them."""
        return any(clause_mark.lower() in layer._clause_marks for layer in self._layers)

    def respell(self, text: str) -> str:
        """Words that have phonemes stay as they are."""
        result, done = "", 0
        for start, end, respelling in self._entries_in(text):
            if not between_slashes(respelling):
                result, done = result + text[done:start] + fill_slots(text[start:end], respelling), end
        return result + text[done:]

    def pronounce(self, text: str, replace: Callable[[str, str], str]) -> str:
        """`replace` is given each word that has phonemes, and those."""
        result, done = "", 0
        for start, end, respelling in self._entries_in(text):
            if phonemes := between_slashes(respelling):
                result, done = result + text[done:start] + replace(text[start:end], phonemes), end
        return result + text[done:]

    def _entries_in(self, text: str) -> Iterator[tuple[int, int, str]]:
        plain = text.replace("’", "'")
        tokens = list(_TOKEN.finditer(plain))
        ends = {token.end() for token in tokens}
        done = 0
        for token in tokens:
            start, first = token.start(), token[0].lower()
            lengths = [length for layer in self._layers for length in layer._lengths.get(first, ())]
            if not lengths or start < done:
                continue
            for end in sorted(ends.intersection(start + length for length in lengths), reverse=True):
                if (respelling := self._look_up(plain[start:end])) is not None:
                    yield start, end, respelling
                    done = end
                    break

    def _look_up(self, phrase: str) -> str | None:
        for layer in self._layers:
            for key in (phrase, phrase.lower()):
                if key in layer._respellings:
                    return layer._respellings[key]
        return None


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", clean(text)).replace("’", "'").split())
