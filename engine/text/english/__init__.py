"""English numbers, symbols and abbreviations as words. Order matters: each rule sees what the earlier ones left."""

import re

from ..rewriting import Rule, apply
from . import abbreviations, books, capitals, codes, dates, informal, maths, money, numbers, symbols, times, units, web

_DIGIT = re.compile(r"[\d¼-¾⅐-⅞]").search
_CAPITALS = re.compile(r"[A-Z](?![a-z])| [ivx]{2}|\([ivx]").search
_SYMBOL = re.compile(r"""[^A-Za-z ,.?!'"\xa0](?:(?<![;:-])|[-DP]|(?<=:)[a-z])""").search


def _number_rules(day_first: bool) -> list[Rule]:
    return [
        *numbers.PREPARATION,
        money.before_decimalisation,
        *dates.rules(day_first=day_first),
        *times.DURATIONS,
        *codes.RULES,
        *times.RULES,
        *money.RULES,
        *numbers.RELATIONS,
        *units.RULES,
        *dates.YEARS,
        *numbers.RULES,
    ]


_NUMBER_RULES = {day_first: _number_rules(day_first) for day_first in (False, True)}


def verbalize(text: str, *, day_first: bool) -> str:
    """`day_first` reads 3/4/2025 as the third of April."""
    if web.may_apply(text):
        text = apply(web.RULES, text)
    if informal.may_apply(text):
        text = apply(informal.RULES, text)
    text = capitals.heading(text)
    if maths.may_apply(text):
        text = apply(maths.RULES, text)
    if _DIGIT(text):
        text = apply(books.RULES, text)
    if abbreviations.may_apply(text):
        text = apply(abbreviations.RULES, text)
    if _CAPITALS(text):
        text = apply(capitals.RULES, text)
    if _DIGIT(text):
        for rewrite in _NUMBER_RULES[day_first]:
            written, text = text, rewrite(text)
            if text is not written and not _DIGIT(text):
                break
    if _SYMBOL(text):
        text = apply(symbols.RULES, text)
    return capitals.letter_a(text)
