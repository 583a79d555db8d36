"""English words that are spelt alike and said differently, told apart by their context."""

import re
from collections.abc import Container, Sequence

from .senses import Reading, senses

__all__ = ["Reading", "readings", "tokens"]

_TOKEN = re.compile(r"\w+(?:['’]\w+)*|\S")
_BEFORE_VERB = {"to", "i", "we", "you", "they", "will", "would", "can", "could", "should", "must", "please", "don't"}


def tokens(text: str) -> list[re.Match[str]]:
    """Words, with their inner apostrophes, and single marks. `token[0]` is the text and `token.span()` its place."""
    return list(_TOKEN.finditer(text))


def readings(words: Sequence[str], also: Container[str] = ()) -> dict[int, Reading]:
    """By index, for each homograph among a sentence's tokens. Lower-case words in `also` get just a part of speech."""
    table = senses()
    found = {}
    for index, word in enumerate(map(str.lower, words)):
        if word in table or word in also:
            is_verb = index == 0 or words[index - 1].lower() in _BEFORE_VERB
            if word in table:
                found[index] = max(table[word], key=lambda sense: (sense.tags[0] == "V") == is_verb).reading
            else:
                found[index] = Reading("VERB" if is_verb else "NOUN", "", "")
    return found
