"""What the model sees of a sentence, in training as in use."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

TAGS = "NPJRVDBGO"
"""The parts of speech, as in senses.txt, and O for the rest."""
BEFORE, AFTER = 6, 4
REACH = 14
"""How far to either side a word still counts towards the topic."""

_ENDINGS = ("'s", "ing", "ed", "ly", "s")
_CAPITALS = [f"<capitals {pattern}>" for pattern in range(8)]
PLACEHOLDERS = ["<edge>", "<unknown>", "<name>", "<number>", *(f"<{ending}>" for ending in _ENDINGS), *_CAPITALS]
"""The vocabulary starts with these."""
_EDGE = 0

_NUMBER = re.compile(
    r"\d.*|zero|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|hundred|thousand"
    r"|(?:twen|thir|four|for|fif|six|seven|eigh|nine)(?:teen|ty)"
).fullmatch
_CONTRACTED = {"ll": "will", "d": "would", "ve": "have", "re": "are", "t": "not"}
_PLAIN = str.maketrans("’‘“”–", "''\"\"—")


class Context(NamedTuple):
    window: list[int]
    """Rows of the vocabulary: the word at BEFORE among its neighbours, then their capitals, then the last token."""
    topic: list[int]
    """Rows of the other words in reach."""

    def cues(self) -> list[int]:
        """A number for each fact that may tell senses apart, with its low ten bits left for the sense."""
        second_last, last, word, following, second = self.window[BEFORE - 2 : BEFORE + 3]
        near = [0, min(len(self.topic) // 5, 3), word, self.window[-2], second_last, last, following, second]
        near += [second_last << 16 | last, last << 16 | following, following << 16 | second]
        near += [word << 16 | last, word << 16 | following]
        return [(rows << 4 | kind) << 10 for kind, rows in enumerate(near, 1)] + [row << 14 for row in set(self.topic)]


def plain(word: str) -> str:
    return word.lower() if word.isascii() else word.lower().translate(_PLAIN)


def placeholder(word: str) -> str:
    """What stands for a word that the vocabulary lacks."""
    lower = plain(word)
    if _NUMBER(lower):
        return "<number>"
    if verb := _CONTRACTED.get(lower.partition("'")[2]):
        return verb
    if word[:1].isupper() and not lower.endswith("'s"):
        return "<name>"
    return next((f"<{ending}>" for ending in _ENDINGS if lower.endswith(ending)), "<unknown>")


def describe(words: Sequence[str], index: int, vocabulary: Mapping[str, int]) -> Context:
    near = words[max(index - REACH, 0) : index + REACH + 1]
    at = min(index, REACH)
    rows = [vocabulary.get(plain(word)) or vocabulary[placeholder(word)] for word in near]
    padded = [_EDGE] * BEFORE + rows + [_EDGE] * AFTER
    capitals = vocabulary[_CAPITALS[_capitals(near, at)]]
    topic = _until(rows[:at][::-1], rows[at]) + _until(rows[at + 1 :], rows[at])
    return Context([*padded[at : at + BEFORE + AFTER + 1], capitals, rows[-1]], topic or [_EDGE])


def _until(rows: list[int], word: int) -> list[int]:
    """What lies beyond another use of the word speaks of that use."""
    return rows[: rows.index(word)] if word in rows else rows


def _capitals(words: Sequence[str], at: int) -> int:
    """A bit each for the word and its two neighbours. Capitals say nothing in a heading, or at the start."""
    if not any(map(str.islower, words)):
        return 0
    places = range(max(at - 1, 1), min(at + 2, len(words)))
    return sum(1 << (place - at + 1) for place in places if words[place].istitle() and words[place - 1] not in '.?!"“')
