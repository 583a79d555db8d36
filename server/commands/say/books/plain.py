"""Markdown and plain text, whose chapters start at their headings."""

import html
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evenvox.server.commands.say.books.about import FRONT_MATTER, header_lines, yaml_values
from evenvox.server.commands.say.books.boilerplate import PAGE_NUMBER, contents_pages, gutenberg_notices, leave_out
from evenvox.server.commands.say.books.book import SCENE_BREAK, Book, Chapter, as_title
from evenvox.server.commands.say.unspoken import masked

_HASHES = re.compile(r" {0,3}(#{1,6}) (.*)")
_UNDERLINE = re.compile(r" {0,3}(?:={3,}|-{3,})\s*")
_IN_A_TITLE = re.compile(
    r"\]\([^()]*\)|\[(?=[^\[\]]*\]\()|\[\^\w+\]|\[\w+:[^\[\]]*\]|\{[#.-][^{}]*\}|</?\w[^<>]*>| #+$"
)

_LONGEST_HEADING_CHARS = 100
_PART = "part|book|volume|act|teil|buch|partie|livre|tome|parte|libro|livro|deel|boek|часть|книга"
_CHAPTER = "chapter|letter|stave|canto|kapitel|chapitre|cap[íi]tulo|capitolo|hoofdstuk|глава"
_NUMBER = (
    r"\d{1,4}|[ivxlc]{1,8}|(?:the )?(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|first|second"
    r"|third|last|premier|(?:thir|four|for|fif|six|seven|eigh|nin|nine|ten|eleven|twelf|twen)(?:teen|ty)?(?:th)?(?:-\w+)?)"
)
_IS_PART = re.compile(rf"(?:{_PART}) (?:{_NUMBER})\b", re.IGNORECASE)
# What follows the number is a title. "Chapter 3 explains why." and "Part one was easy" are prose.
_PLAIN_HEADING = re.compile(
    rf"""(?=[^a-z])(?:
        (?i:(?:{_PART}|{_CHAPTER})[ ](?:{_NUMBER.replace(" ", "[ ]")})
          | prolog(?:ue)?|epilog(?:ue)?|preface|foreword|afterword|introduction|conclusion|appendix(?:[ ]\w)?)
        (?:\.?|[ ]?[.:—–-]+[ ]*\S.*|[ ]+[^a-z\s].*)
      | [IVXLC]{{1,8}}(?:\.|\.[ ]+[^a-z]+)?
      | 第[\d〇零一二三四五六七八九十百千]+[章回卷部](?:[\s：:].*)?
    )""",
    re.VERBOSE,
)


class _Heading(NamedTuple):
    line: int
    level: int
    title: str


def read_plain(text: str, name: str) -> Book:
    text = "\n".join(line.rstrip(" \t") for line in re.split("\r\n?|\n", text.removeprefix("\ufeff")))
    front_matter, left_out = "", []
    if (found := FRONT_MATTER.match(text)) and yaml_values("title", found[1]):
        front_matter, text, left_out = found[1], text[found.end() :], ["the YAML front matter"]
    text = PAGE_NUMBER.sub("", text)
    # A heading, a rule or a list is none inside code or a comment.
    lines, visible = text.split("\n"), masked(text, keep_lines=True).replace("\xa0", " ").split("\n")
    notices = list(gutenberg_notices(visible))
    header = "".join("\n".join(lines[: span.stop]) for span in notices if not span.start)
    left_out += leave_out(visible, {"Project Gutenberg's notices": notices, "the contents": contents_pages(visible)})
    lines = [shown and line for line, shown in zip(lines, visible, strict=True)]

    marked, unmarked = list(_marked_headings(lines, visible)), list(_plain_headings(visible))
    headings, hashes = _of_chapters(marked) if marked else [], sum(bool(_HASHES.match(line)) for line in visible)
    if hashes < 2 and len(unmarked) > len(headings):  # a plain text, whose title or tables may look like headings
        headings, marked = unmarked, [each for each in marked if each.line < unmarked[0].line]
    title = next(iter(yaml_values("title", front_matter) or header_lines("title", header)), "")
    authors = yaml_values("author", front_matter) or header_lines("author", header)
    if marked and all(other.level > marked[0].level for other in marked[1:]):
        title = title or marked[0].title
    starts = {0: ""} | {heading.line: heading.title for heading in headings}
    while lines and not lines[-1].strip():
        lines.pop()
    chapters = [
        Chapter(starts[start], list(_scenes(lines[start:end], visible[start:end], end == len(lines))))
        for start, end in zip(starts, [*list(starts)[1:], len(lines)], strict=True)
    ]
    return Book(name, chapters, title, as_title(", ".join(authors)), left_out=left_out)


def _marked_headings(lines: Sequence[str], visible: Sequence[str]) -> Iterator[_Heading]:
    for number, line in enumerate(visible):
        if found := _HASHES.match(line):
            yield _Heading(number, len(found[1]), _without_markup(lines[number][found.start(2) :]))
        elif number and _is_underline(visible, number):
            yield _Heading(number - 1, 1 if "=" in line else 2, _without_markup(lines[number - 1]))


def _is_underline(lines: Sequence[str], number: int) -> bool:
    if not (number and _UNDERLINE.fullmatch(lines[number])):
        return False
    above = lines[number - 1].strip()
    return (
        0 < len(above) <= _LONGEST_HEADING_CHARS
        and (number == 1 or not lines[number - 2].strip())
        and above[0] not in "#<\0`>"
    )


def _without_markup(title: str) -> str:
    words = re.sub(r"[*`]|\b_+|_+\b|\\(?=\W)", "", _IN_A_TITLE.sub("", as_title(title)))
    return as_title(html.unescape(words))


def _of_chapters(headings: Sequence[_Heading]) -> list[_Heading]:
    """Down to the first level that has several, or further if those are a book's parts."""
    counts = Counter(heading.level for heading in headings if not _IS_PART.match(heading.title))
    parts = {heading.level for heading in headings if _IS_PART.match(heading.title)}
    levels = sorted(level for level, count in counts.items() if count > 1 and level not in parts)
    deepest = levels[0] if levels else max([headings[0].level, *parts])
    return [heading for heading in headings if heading.level <= deepest]


def _plain_headings(lines: Sequence[str]) -> Iterator[_Heading]:
    """A paragraph such as "CHAPTER IV.", with its title on that line or the next."""
    padded = ["", *(line.strip() for line in lines), "", ""]
    for number in range(len(lines)):
        before, line, following, after = padded[number : number + 4]
        stands_alone = not (before or (following and after)) and len(line + following) <= _LONGEST_HEADING_CHARS
        # Where each paragraph is one line, there may be no blank ones.
        leads_a_paragraph = len(line) <= _LONGEST_HEADING_CHARS < len(following)
        if (stands_alone or leads_a_paragraph) and _PLAIN_HEADING.fullmatch(line) and not following[:1].islower():
            yield _Heading(number, 1, as_title(f"{line} {following}" if stands_alone else line))


def _scenes(lines: Sequence[str], visible: Sequence[str], is_last: bool) -> Iterator[str]:
    unescaped = (line.replace("\\", "") for line in visible)  # as Pandoc writes a word processor's asterisks
    breaks = [n for n, line in enumerate(unescaped) if SCENE_BREAK.fullmatch(line) and _is_break(visible, n)]
    for before, after in zip([-1, *breaks], [*breaks, len(lines)], strict=True):
        scene = "\n".join(lines[before + 1 : after]).rstrip().lstrip("\n")
        # A blank line makes the line before it sound finished. At the file's end, one is an accident of the editor.
        yield scene if not scene or (is_last and after == len(lines)) else f"{scene}\n\n"


def _is_break(lines: Sequence[str], number: int) -> bool:
    """Dashes right under a line underline it, and tildes may be a fence."""
    return "~~~" not in lines[number] and ("--" not in lines[number] or not number or not lines[number - 1].strip())
