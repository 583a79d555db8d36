"""Cuts text that is too long at the place where a reader would best take a breath."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from .characters import UNSPACED
from .sentence import Pronunciation

_LINKS = "and|but|or|so|because|which|while|when|where|until|although|though|if|then|that|who"
# Best first. Each matches the text after which to cut, taking the last such place.
_PLACES = [
    re.compile(f".*(?:{place})")
    for place in (
        r"[;:][\"”]? |[；：—]| [-–|] ",
        r"(?<!\d),[\"”’]? |[，、،]",
        rf"[a-z] (?=(?:{_LINKS}) )",
        r"[,)] ",
        r"(?<![\w.$])[^\W\d_A-Z]{2,} (?=[^\W\d_A-Z]{3})",
        r" ",
        rf"[{UNSPACED}](?=[{UNSPACED}])",
        r"[-/_&]",
    )
]
# A model's own tag means nothing in halves.
_OPEN_TAG = re.compile(r"[\[<](?:[^\s\[\]<>][^\[\]<>]*)?\Z")
_LONGEST_TAG_CHARS = 32


def best_cut(text: str, limit: int) -> int:
    """The length, at most `limit` without trailing space, of the first part of a longer text."""
    end = _best_place(text, limit)
    tag = _OPEN_TAG.search(text, max(0, end - _LONGEST_TAG_CHARS), end)
    return tag.start() if tag and tag.start() else end


def _best_place(text: str, limit: int) -> int:
    for place in _PLACES:
        if (found := place.match(text, limit // 3, limit + 1)) and len(text[: found.end()].rstrip()) <= limit:
            return found.end()
    end = text.rfind(" ", 0, limit) + 1 or limit
    while end > 1 and unicodedata.category(text[end]).startswith("M") and text[end - 1] != " ":
        end -= 1  # an accent stays with its letter
    return end if end > 1 else limit


def spans(text: str, limit: int, whole: Sequence[Pronunciation] = ()) -> Iterator[tuple[int, int]]:
    """Divides a text with single spaces into parts of at most `limit` characters, unless one of `whole` is longer."""
    start = 0
    while (left := len(text) - start) > limit:
        # The last part gets at least a quarter, since a stub of a word or two sounds wrong.
        end = start + best_cut(text[start : start + limit + 2], max(1, min(limit, left - limit // 4)))
        if cut := next((each for each in whole if each.start < end < each.end), None):
            end = cut.start if cut.start > start else cut.end
            if end == len(text):
                break
        yield start, end - (text[end - 1] == " ")
        start = end + (text[end] == " ")
    yield start, len(text)
