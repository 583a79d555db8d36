"""Polish dates, whose day and year are ordinals. Other numbers are left to the phonemizer."""

import re

from num2words import num2words

from . import minus
from .rewriting import Match, preceded_by, rule

_MONTHS = "stycznia|lutego|marca|kwietnia|maja|czerwca|lipca|sierpnia|września|października|listopada|grudnia"
_is_subject = preceded_by(r"\b(?:(?:dziś|dzisiaj|jutro|wczoraj)\s(?:jest|mamy|będzie|był)|to)\s(?:\w+,\s)?")


def _ordinal(digits: str, *, genitive: bool) -> str:
    words: str = num2words(int(digits), lang="pl", to="ordinal")
    return re.sub(r"(?:y|(?<=[cg]i))\b(?<!tysięcy)", "ego", words) if genitive else words


@rule(rf"\b(0?[1-9]|[12][0-9]|3[01])\s({_MONTHS})\b(?:\s(19[0-9][1-9]|19[1-9]0|20[0-9][1-9]|20[1-9]0)\b(\s?r\.)?)?")
def _date(match: Match) -> str:
    parts = [_ordinal(match[1], genitive=not _is_subject(match)), match[2]]
    if match[3]:
        parts.append(_ordinal(match[3], genitive=True))
    if match[4]:
        parts.append("roku" + "." * (match.end() == len(match.string)))
    return "|".join(parts)


def verbalize(text: str) -> str:
    return minus.reader("pl")(_date(text))
