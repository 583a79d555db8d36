"""English words that are spelt alike and said differently, told apart by their context."""

import re
from collections.abc import Container, Sequence

import numpy as np

from .context import TAGS, describe
from .model import model
from .senses import Reading, senses

__all__ = ["Reading", "readings", "tokens"]

_TOKEN = re.compile(r"\w+(?:['’]\w+)*|\S")
_PARTS = {"NOUN": "NP", "ADJ": "J", "ADV": "R", "VERB": "VG", "VBD": "D", "VBN": "B", "DEFAULT": "O"}
_TAGS_OF_PARTS = np.array([[tag in tags for tag in TAGS] for tags in _PARTS.values()], np.float32)
_BARE_READINGS = [Reading(part, "", "") for part in _PARTS]


def tokens(text: str) -> list[re.Match[str]]:
    """Words, with their inner apostrophes, and single marks. `token[0]` is the text and `token.span()` its place."""
    return list(_TOKEN.finditer(text))


def readings(words: Sequence[str], also: Container[str] = ()) -> dict[int, Reading]:
    """By index, for each homograph among a sentence's tokens. Lower-case words in `also` get just a part of speech."""
    table = senses()
    found = {}
    for index, word in enumerate(map(str.lower, words)):
        if choices := table.get(word):
            if len(choices) > 1:
                found[index] = model().choose(describe(words, index, model().vocabulary), choices).reading
            else:
                found[index] = choices[0].reading
        elif word in also:
            odds = model().tag_odds(describe(words, index, model().vocabulary))
            found[index] = _BARE_READINGS[(_TAGS_OF_PARTS @ odds).argmax()]
    return found
