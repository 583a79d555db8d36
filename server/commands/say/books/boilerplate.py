"""What is printed for the eye only: a contents page, page numbers, and Project Gutenberg's header and licence."""

import re
from collections.abc import Container, Iterator, Sequence

PAGE_NUMBER = re.compile(r"\[(?:Pg|Page|pg)\.? ?(?:\d{1,5}|[ivxlc]{1,8})\]")
CONTENTS = re.compile(
    r"[\s#*_=]{0,80}+(?:(?:table of )?contents|inhalt(?:sverzeichnis)?|table des matières|sommaire|[íi]ndice|sumário"
    r"|inhoud(?:sopgave)?|содержание|оглавление|目\s*[录錄次])[\s#*_=.:]*",
    re.IGNORECASE,
)

_START = re.compile(r"\W{0,9}\*{3} ?START OF (?:THE|THIS) (?:COPYRIGHTED )?PROJECT GUTENBERG", re.IGNORECASE)
_END = re.compile(r"\W{0,9}END OF (?:THE |THIS )?(?:COPYRIGHTED )?PROJECT GUTENBERG(?:'s|’s| E-?(?:BOOK|TEXT))", re.I)
_CREDITS = re.compile(r"\s*(?:Produced|(?:This )?E-?(?:text|book) (?:was )?(?:prepared|produced)) by ", re.IGNORECASE)

_LONGEST_ENTRY_CHARS = 200
_MOST_STRAY_LINES = 3  # such as "Page" above the numbers, or the rest of a long entry
_AFTER_ENTRY = re.compile(r"\]\(#.*|\{#.*|(?:\.\.|\. \.|\s\s|\t|…)\s?(?:\d+|[ivx]+)$")
_NUMBERING = re.compile(r"(?:\w+ )?(?:\d+|[ivxlc]+)\b")
_LINK = re.compile(r"\W*(?:\d+\. )?\[.*\]\(#")


def gutenberg_notices(lines: Sequence[str]) -> Iterator[range]:
    """Each header and licence, since books may have been joined end to end. The first header starts at line 0."""
    notice_start: int | None = None
    has_body = False
    for number, line in enumerate(lines):
        if _START.match(line):
            if notice_start is None:
                notice_start = number if has_body else 0
            yield range(notice_start, _end_of_header(lines, number))
            notice_start, has_body = None, True
        elif notice_start is None and _END.match(line):
            notice_start = number
    if notice_start is not None:
        yield range(notice_start, len(lines))


def _end_of_header(lines: Sequence[str], marker: int) -> int:
    """The marker's line may wrap, and the volunteers' names may follow it."""
    following = [line.strip() for line in lines[marker + 1 : marker + 20]]
    end = int(not lines[marker].rstrip().endswith("***") and "".join(following[:1]).endswith("***"))
    first = next((number for number in range(end, len(following)) if following[number]), None)
    if first is not None and _CREDITS.match(following[first]) and "" in following[first:]:
        end = following.index("", first)
    return marker + 1 + end


def contents_pages(
    lines: Sequence[str], linked: Container[int] = (), starts: Container[int] = (), ends: Container[int] = ()
) -> Iterator[range]:
    """A list under a heading such as "Contents", or at one of `starts`, counts only as far as it leads somewhere.

    Its entries are `linked` to places in the book, or come again as headings. So prose under that heading is kept.
    It never runs past one of `ends`.
    """
    headings = [number for number, line in enumerate(lines) if number in starts or CONTENTS.fullmatch(line)]
    if not headings:
        return
    last_seen = {key: number for number, line in enumerate(lines) for key in _keys(line)}
    for heading, limit in zip(headings, [*headings[1:], len(lines)], strict=True):
        first: set[str] = set()
        end = entries = strays = 0
        for number in range(heading + 1, limit):
            if number in ends:
                break
            if not (line := lines[number]).strip():
                continue
            keys = _keys(line)
            is_link = number in linked or _LINK.match(line[:_LONGEST_ENTRY_CHARS])
            if keys & first and not is_link:
                break  # the first chapter itself
            if is_link or any(last_seen[key] > number for key in keys):
                first, end, entries, strays = first or keys, number + 1, entries + 1, 0
            elif (strays := strays + 1) > _MOST_STRAY_LINES or not keys:
                break
        if entries > 1:
            yield range(heading, end)


def _keys(line: str) -> set[str]:
    """What an entry and its heading may have in common: all their words, the numbering, or the words after it."""
    if len(line) > _LONGEST_ENTRY_CHARS:
        return set()
    words = " ".join(re.findall(r"[^\W_]+", _AFTER_ENTRY.sub("", line.strip()).casefold()))
    numbering = _NUMBERING.match(words)
    return ({words, numbering[0], words[numbering.end() + 1 :]} if numbering else {words}) - {""}
