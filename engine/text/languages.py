"""Chooses the rules that write a language's numbers and symbols out as words."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import groupby
from typing import Protocol

from . import chinese, english, japanese, minus
from .characters import HAN
from .english import stops as english_stops

_CHINESE_CODES = ("zh", "cmn")
_EUROPEAN_CODES = ("de", "es", "fr", "it", "nl", "pt")
_DAY_FIRST_REGIONS = ("gb", "uk", "au", "nz", "ie", "in", "za")

_HAN = re.compile(f"[{HAN}]")
_ENGLISH_WORD = re.compile(r"(?<![A-Za-z\d/.@])[A-Za-z][a-z]+(?![A-Za-z\d/@]|\.\w)")
_CLAUSE_START = re.compile("(?<=[,;:] )|(?<=[，；：])")


class Stops(Protocol):
    def is_abbreviation(self, before: str, word: str, /) -> bool: ...
    def ends_sentence(self, before: str, word: str, following: str, /) -> bool: ...


Rules = tuple[Callable[[str], str], Stops | None]


@dataclass(frozen=True, slots=True)
class Language:
    code: str
    load: Callable[[], Rules]
    """Gives what writes its text out as words, and what knows its full stops. The first call may be slow."""
    day_first: bool = True


@lru_cache(maxsize=64)
def find_language(tag: str) -> Language:
    """Takes tags like `en`, `en-us`, `en_GB` or `cmn`. A language without rules is left to the phonemizer."""
    code, _, rest = tag.lower().replace("_", "-").partition("-")
    day_first = code == "en" and rest[:2] in _DAY_FIRST_REGIONS
    read_english = partial(english.verbalize, day_first=day_first)
    if code == "en" or code in _CHINESE_CODES:
        rules = partial(_read_mixed, read_english, code != "en"), english_stops
        return Language("en" if code == "en" else "zh", lambda: rules, day_first)
    if code in _EUROPEAN_CODES:
        return Language(code, partial(_load_european, code, rest.partition("-")[0]))
    if code == "ja":
        return Language(code, lambda: (japanese.verbalize, None))
    if code == "pl":
        return Language(code, _load_polish)
    return Language(code, lambda: (minus.reader(code), None))


def _load_european(code: str, region: str) -> Rules:
    from . import european

    if code == "es" and region not in ("", "es"):
        return european.load("es_419")
    return european.load("pt_PT" if code == "pt" and region != "br" else code)


def _load_polish() -> Rules:
    from . import polish

    return polish.verbalize, None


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
