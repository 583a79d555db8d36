"""Chapters that are headed by a Roman numeral of one letter, which the text reader takes for that letter."""

import re

from evenvox.server.commands.say.books.book import Chapter

_VALUES = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100}
_NUMERAL = re.compile(r"(\s*+(?:#++ ++)?)([IVXLC]++)(?=\n|\Z)")


def with_numbers(chapters: list[Chapter]) -> list[Chapter]:
    """Only if a longer numeral heads another, since a glossary's chapters are letters."""
    found = [_NUMERAL.match("".join(chapter.scenes[:1])) for chapter in chapters]
    if not any(heading and heading[2] not in _VALUES for heading in found):
        return chapters
    return [
        _numbered(chapter, heading) if heading and heading[2] in _VALUES else chapter
        for chapter, heading in zip(chapters, found, strict=True)
    ]


def _numbered(chapter: Chapter, heading: re.Match[str]) -> Chapter:
    first = f'{heading[1]}<sub alias="{_VALUES[heading[2]]}">{heading[2]}</sub>{heading.string[heading.end() :]}'
    return Chapter(chapter.title, [first, *chapter.scenes[1:]])
