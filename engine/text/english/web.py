"""Web and e-mail addresses, file names and paths."""

import re

from ..rewriting import Match, Rule, rule, table, word_set
from .numerals import cardinal, digits, join_letters, spell

may_apply = re.compile(r"[@/\\.:]\w").search

_SIGNS = table("""
    .=dot, -=dash, _=underscore, @=at, :=colon, ?=question mark, &=and, #=hash, %=percent, +=plus, ~=tilde
""") | {"/": "slash", "\\": "backslash", "=": "equals"}
_SPELLED = word_set("www io ai uk us ca de fr eu au edu api js ts py md sh rs ui id ico ini exe usr url faq")
_KNOWN_ENDINGS = word_set("""
    com org net edu gov io ai co dev app info uk us ca de fr eu au me tv ly xyz
    txt pdf doc docx xls xlsx ppt pptx csv json yaml yml toml xml html css js ts jsx tsx py rs go md sh cpp java rb php
    png jpg jpeg gif svg mp3 mp4 wav zip tar gz exe log ini cfg conf env sql NET PDF COM
""")


def _part(part: str) -> str:
    if part.isdecimal():
        return cardinal(part) if len(part) < 3 and part[0] != "0" else digits(part)
    if part.isalpha():
        unpronounceable = part.isascii() and len(part) < 6 and not re.search("[aeiouy]", part, re.IGNORECASE)
        return spell(part) if unpronounceable or part == "a" or part in _SPELLED else part
    return _SIGNS.get(part, "")


def _address(address: str) -> str:
    return join_letters(filter(None, map(_part, re.findall(r"\d+|[^\W\d_]+|.", address))))


@rule(r"""\b(?:(?:https?|ftp|wss?|file)://|(?=www\.\w))([^\s"<>]*[^\s"<>.,;:!?')])""", needs=r"://|www\.")
def _url(match: Match) -> str:
    return _address(match[1].rstrip("/"))


@rule(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+", needs="@")
def _email(match: Match) -> str:
    return _address(match[0])


@rule(r"(?<![\w./-])(?:[\w-]++[./])*[\w-]++\.([A-Za-z]\w*)(?::\d+)?(?:/[\w./?=&#%+~-]*[\w/])?", needs=r"\w\.[A-Za-z]\w")
def _dotted_name(match: Match) -> str | None:
    head = match[0].partition(".")[0]
    # Not "p.m", "Ph.D" or "5.Next", nor a missing space as in "done.Then".
    is_name = match[1] in _KNOWN_ENDINGS or (match[1][0].islower() and len(match[1]) > 1 and len(head) > 1)
    return _address(match[0].rstrip("/")) if is_name else None


@rule(r"""(?<![^\s("'])(?:(?:~|\.{1,2})?/[A-Za-z.][\w./-]*\w|[A-Z]:\\[\w.\\-]*\w|\.[a-z]{2,}\b|\.NET\b)""")
def _path(match: Match) -> str:
    return _address(match[0])


@rule(r"(?<![\w.])(?:\d{1,3}(?:\.\d{1,3}){3}|localhost(?=:\d))(?::\d+|/\d\d?)?(?!\.?\d)", needs=r"\d\.\d+\.\d+\.|t:\d")
def _host(match: Match) -> str:
    return _address(match[0])


RULES: list[Rule] = [_url, _email, _host, _path, _dotted_name]
