"""Formulas, LaTeX and other signs whose meaning depends on their neighbours. Numbers are still digits."""

import re

from ..rewriting import Match, Rule, followed_by, preceded_by, rule
from .grammar import before_noun

may_apply = re.compile(r"[$*#/★♥-]").search

_OPERATORS = {"*": "times", "/": "over", "-": "minus"}
_before_equals = followed_by(r"[\w\s.+*/^()-]{1,20}=")
_after_equals = preceded_by(r"=[\w\s.+*/^()-]{1,20}")
_after_unknown = preceded_by(r"(?<![a-z])(?-i:[xyz])")
_before_unknown = followed_by(r"\d*(?-i:[xyz])\b")


@rule(r"(?<![\w$])\$([^\s$][^$,;:]{0,100})(?<![\sA-Z]S)(?<=\S)\$(?!\s?\d)", needs=r"\$.*\$")
def _inline_formula(match: Match) -> str:
    return match[1].replace(" ", "|")


@rule(r"(?:(?<=(?<![A-Za-z'])[A-Za-z])|(?<=[\d)]))(\s?)([*/-])\1(?=[A-Za-z]\b|[\d(])", needs=r"[*/=]|\s-\s")
def _operator(match: Match) -> str | None:
    gap, sign = match.groups()
    left, right = match.string[match.start() - 1], match.string[match.end()]
    if left.isdigit() and right.isdigit():
        return None  # a size, range, date or fraction
    is_algebra = (
        left != right and (_after_unknown(match) or _before_unknown(match)) and right not in "no"
    )  # y/y, y/n, y/o
    if sign == "*" or _before_equals(match) or _after_equals(match) or (is_algebra and (gap or sign == "/")):
        return f"|{_OPERATORS[sign]}|"
    return None


@rule(r"(?<=\s)(AB|[ABCDO])-(?=[.,;]|$|\s(?!(?:and|or|to)\b))", needs="[ABCDO]-")
def _grade(match: Match) -> str:
    return f"{match[1]} {'negative' if match[1] in ('AB', 'O') else 'minus'}"


@rule(r"(\d+(?:\.\d+)?)\s?★|★+", needs="★")
def _stars(match: Match) -> str:
    count = match[1] or str(len(match[0]))
    return f"{count}|{'star' if count == '1' or before_noun(match) else 'stars'}"


_after_press = preceded_by(r"\b(?:press|hit|dial|followed\sby)\s(?:.*\b(?:or|then)\s)?")
_before_key = followed_by(r"\s(?:key|sign|symbol|button)\b")
_after_a = preceded_by(r"\ba\s")
_before_amount = followed_by(r"\s?\.?\d|\s(?:of|amount|value|figure)\b")
_KEYS = {"#": "pound", "*": "star", "$": "dollar"}


@rule(r"(?<!\S)[#*$](?![\w#*$])", needs=r"[#*$](?!\w)")
def _key(match: Match) -> str | None:
    if _after_press(match) or _before_key(match):
        return _KEYS[match[0]]
    return _KEYS[match[0]] + " sign" if match[0] != "*" and _after_a(match) and not _before_amount(match) else None


RULES: list[Rule] = [
    Rule(r"(?<![\w$])\$\$(?=[^\s$.,])|(?<=[^\s$])\$\$(?!\$)", "", needs=r"\$\$"),
    _inline_formula,
    _key,
    _operator,
    _grade,
    _stars,
    Rule(r"#(?=\sof\b)", "number", needs="#"),
    Rule("♥+", " love ", needs="♥"),
]
