"""Rules that rewrite text while keeping track of which written word each spoken word came from.

Every rewrite preserves the number of plain spaces, so the nth slot between spaces always speaks the nth written word.
Words that share a slot are joined by no-break spaces, and a word that is not spoken leaves its slot empty.
"""

import re
from collections.abc import Callable, Iterable

Match = re.Match[str]
Reading = Callable[[Match], str | None]

GLUE = "\xa0"
_CONTEXT_CHARS = 56
_FUSED = re.compile("[A-Za-z][A-Za-z0-9]").match


class Rule:
    """Replaces each match by its reading, or leaves it where that is None.

    In a reading, `|` marks where one written word ends and the next begins.
    """

    def __init__(self, pattern: str, reading: Reading | str, *, needs: str = "") -> None:
        self._pattern = re.compile(pattern)
        self._reading = reading
        # Looking for a few characters is many times faster than trying the pattern everywhere.
        self._needs = re.compile(needs).search if needs else None

    def __call__(self, text: str) -> str:
        if self._needs and not self._needs(text):
            return text
        return self._pattern.sub(self._replace, text)

    def _replace(self, match: Match) -> str:
        reading = self._reading if isinstance(self._reading, str) else self._reading(match)
        if reading is None:
            return match[0]
        spoken = fill_slots(match[0], reading)
        # In "No.5" or "$5off", the reading must not fuse with what follows.
        return spoken + GLUE if _FUSED(spoken[-1:] + match.string[match.end() : match.end() + 1]) else spoken


def rule(pattern: str, *, needs: str = "") -> Callable[[Reading], Rule]:
    return lambda reading: Rule(pattern, reading, needs=needs)


def apply(rules: Iterable[Callable[[str], str]], text: str) -> str:
    for rewrite in rules:
        text = rewrite(text)
    return text


def fill_slots(written: str, reading: str) -> str:
    """Spreads a reading over as many slots as the written text has."""
    count = written.count(" ") + 1
    if count == 1:
        return reading.replace("|", GLUE).replace(" ", GLUE)
    slots = reading.split("|")
    if len(slots) != count:
        words = reading.replace("|", " ").split(" ")
        edges = [-(-len(words) * index // count) for index in range(count + 1)]
        slots = [" ".join(words[edges[index] : edges[index + 1]]) for index in range(count)]
    return " ".join(slot.replace(" ", GLUE) for slot in slots)


def preceded_by(pattern: str) -> Callable[[Match], bool]:
    """A test of the text that ends where a match starts, ignoring case."""
    search = re.compile(rf"(?:{pattern})\Z", re.IGNORECASE).search
    return lambda match: bool(search(match.string, max(0, match.start() - _CONTEXT_CHARS), match.start()))


def followed_by(pattern: str) -> Callable[[Match], bool]:
    """A test of the text that starts where a match ends, ignoring case."""
    starts = re.compile(pattern, re.IGNORECASE).match
    return lambda match: bool(starts(match.string, match.end()))


def one_of(words: Iterable[str]) -> str:
    """A pattern for any of the words, longest first."""
    return "(?:" + "|".join(map(re.escape, sorted(words, key=len, reverse=True))) + ")"


def table(entries: str) -> dict[str, str]:
    """Reads `kg=kilogram, km=kilometer`, over any number of lines. `lb/lbs=pound` gives two keys."""
    pairs = (entry.strip().split("=") for entry in re.split(r",\s|\n", entries) if entry.strip())
    return {key: value for keys, value in pairs for key in keys.split("/")}


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())
