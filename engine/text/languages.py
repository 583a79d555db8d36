"""Chooses the rules that write a language's numbers and symbols out as words."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import groupby

from . import chinese, english
from .characters import HAN

_CHINESE_CODES = ("zh", "cmn")
_DAY_FIRST_REGIONS = ("gb", "uk", "au", "nz", "ie", "in", "za")

_HAN = re.compile(f"[{HAN}]")
_ENGLISH_WORD = re.compile(r"(?<![A-Za-z\d/.@])[A-Za-z][a-z]+(?![A-Za-z\d/@]|\.\w)")
_CLAUSE_START = re.compile("(?<=[,;:] )|(?<=[，；：])")


@dataclass(frozen=True, slots=True)
class Language:
    code: str
    verbalize: Callable[[str], str]


@lru_cache(maxsize=64)
def find_language(tag: str) -> Language:
    """Takes tags like `en`, `en-us`, `en_GB` or `cmn`. A language without rules is left to the phonemizer."""
    code, _, rest = tag.lower().replace("_", "-").partition("-")
    read_english = partial(english.verbalize, day_first=code == "en" and rest[:2] in _DAY_FIRST_REGIONS)
    if code == "en":
        return Language("en", partial(_read_mixed, read_english, False))
    if code in _CHINESE_CODES:
        return Language("zh", partial(_read_mixed, read_english, True))
    return Language(code, str)


def _read_mixed(read_english: Callable[[str], str], in_chinese: bool, text: str) -> str:
    """Reads each clause in its own language. One without words, such as a number, goes with the clause before."""
    if not in_chinese and (text.isascii() or not _HAN.search(text)):
        return read_english(text)
    clauses = []
    for clause in _CLAUSE_START.split(text):
        han, words = len(_HAN.findall(clause)), len(_ENGLISH_WORD.findall(clause))
        if han or words:
            in_chinese = han >= words
        clauses.append((in_chinese, clause))
    return "".join(
        (chinese.verbalize if is_chinese else read_english)("".join(clause for _, clause in run))
        for is_chinese, run in groupby(clauses, key=lambda pair: pair[0])
    )
