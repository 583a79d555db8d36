"""What is printed for the eye only: a contents page, page numbers, and Project Gutenberg's header and licence."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence

PAGE_NUMBER = re.compile(r"\[(?:Pg|Page|pg)\.? ?(?:\d{1,5}|[ivxlc]{1,8})\](?![(\[])")  # unless it is a link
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


def leave_out(lines: list[str], parts: Mapping[str, Iterable[range]]) -> list[str]:
    """Empties each part's lines in turn. Returns the name and size of those that had any, to tell the user."""
    told = []
    for name, spans in parts.items():
        words = 0
        for span in list(spans):
            words += sum(len(line.split()) for line in lines[span.start : span.stop])
            lines[span.start : span.stop] = [""] * len(span)
        told += [f"{name} ({words:,} words)"] if words else []
    return told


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
        elif notice_start is None and _END.match(line) and (has_body or "***" in line):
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
    # A bare number is shared with the items of any other list.
    last_seen = {
        key: number for number in _possible_headings(lines) for key in _keys(lines[number], with_bare_number=False)
    }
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
            if is_link or any(last_seen.get(key, 0) > number for key in keys):
                first, end, entries, strays = first or keys, number + 1, entries + 1, 0
            elif (strays := strays + 1) > _MOST_STRAY_LINES or not keys:
                break
        if entries > 1:
            yield range(heading, end)


def _possible_headings(lines: Sequence[str]) -> Iterator[int]:
    """Marked ones, paragraphs of one or two lines, and the line before a paragraph that is not wrapped."""
    lengths = [0, 0, *(len(line.strip()) for line in lines), 0, 0]
    for number, line in enumerate(lines):
        earlier, before, own, following, later = lengths[number : number + 5]
        is_alone = not (before or (following and later)) or not (earlier or following)
        if own and (is_alone or following > _LONGEST_ENTRY_CHARS // 2 or line.startswith("#")):
            yield number


def _keys(line: str, with_bare_number: bool = True) -> set[str]:
    """What an entry and its heading may have in common: all their words, the numbering, or the words after it."""
    if len(line) > _LONGEST_ENTRY_CHARS:
        return set()
    words = " ".join(re.findall(r"[^\W_]+", _AFTER_ENTRY.sub("", line.strip()).casefold()))
    if not (numbering := _NUMBERING.match(words)):
        return {words} - {""}
    return {words, numbering[0] * (with_bare_number or " " in numbering[0]), words[numbering.end() + 1 :]} - {""}
