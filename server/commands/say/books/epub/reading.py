"""An EPUB's pages, divided where its table of contents points."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import IO

from evenvox.engine.errors import SetupError
from evenvox.server.commands.say.books.boilerplate import CONTENTS, contents_pages, gutenberg_notices, leave_out
from evenvox.server.commands.say.books.book import SCENE_BREAK, Book, Chapter, as_title
from evenvox.server.commands.say.books.epub.archive import Archive
from evenvox.server.commands.say.books.epub.package import Package
from evenvox.server.commands.say.books.epub.pages import Pages

# Whatever could begin markup. A line's first mark could make it a heading, a quotation or an item of a list.
_MARKUP = re.compile(r"[<\[\]*_~`|&\\【]|^[-+=#>:–•◦▪‣●○■·]", re.MULTILINE)
_TAG_START = re.compile(r"[<\[]")
_FEWEST_LINKS_IN_A_LIST = 4
_MOST_TITLES_SOUGHT = 500


def read_epub(file: IO[bytes], path: str, name: str, *, normalize: bool) -> Book:
    archive = Archive(file, path)
    package, pages = Package(archive), Pages()
    for page in package.pages():
        pages.add(page, archive.tree(page))
    lines, starts = pages.lines, _listed_starts(package, pages)
    guided = {pages.places[place] for place in package.guide("toc") if place in pages.places}
    guided |= {line for line, title in starts.items() if CONTENTS.fullmatch(title)}
    contents = contents_pages(lines, pages.linked, guided, ends=starts.keys() - guided)
    parts = {
        "Project Gutenberg's notices": list(gutenberg_notices(lines)),
        "the contents": [*contents, *_run_together(lines, starts)],
        "lists of links": list(_lists_of_links(pages)),
    }
    left_out = leave_out(lines, parts)
    if count := len(package.set_aside):
        left_out.append(f"{count} {'page' if count == 1 else 'pages'} outside the reading order")
    if len(starts) < 2:
        starts = _unlisted_starts(pages) or starts
    starts = {0: ""} | {line: title for line, title in sorted(starts.items()) if not CONTENTS.fullmatch(title)}
    chapters = [
        Chapter(starts[start], _scenes(lines[start:end], normalize))
        for start, end in itertools.pairwise([*starts, len(lines)])
    ]
    if not any(chapter.scenes for chapter in chapters):
        raise SetupError(f"{path} has no text: its pages may be pictures")
    remarks = [f"The table of contents of {path} cannot be read, and was not used."] * package.has_bad_contents
    try:
        cover = package.cover()
    except (OSError, ValueError, SetupError):
        cover = None
        remarks.append(f"The cover of {path} cannot be read, and was left out.")
    return Book(name, chapters, package.title, package.author, cover, remarks, left_out)


def literal(text: str, normalize: bool) -> str:
    """Written so that the text reader finds no markup in it. Without `normalize` it reads tags, but no entities."""
    if normalize:
        return _MARKUP.sub(lambda mark: f"&#{ord(mark[0])};", text)
    return _TAG_START.sub("\\g<0>\N{SOFT HYPHEN}", text)


def _listed_starts(package: Package, pages: Pages) -> dict[int, str]:
    """Of entries at one place, such as a part and its first chapter, the last names it."""
    files = {pages.places.get((path, "")): title for (path, _), title in reversed(package.entries)}
    exact = {pages.places.get(place): title for place, title in package.entries}
    found = {path for (path, anchor), _ in package.entries if (path, anchor) in pages.places}
    # An id that is not there leaves the start of its file.
    lost = {pages.places.get((path, "")) for (path, _), _ in package.entries if path not in found}
    return {line: title for line, title in ({n: files[n] for n in lost} | exact).items() if line is not None}


def _lists_of_links(pages: Pages) -> Iterator[range]:
    """A contents page or an index under any heading, in any language."""
    written = (number for number, line in enumerate(pages.lines) if line)
    for are_links, group in itertools.groupby(written, lambda n: n in pages.only_links and n not in pages.headings):
        if are_links and len(run := list(group)) >= _FEWEST_LINKS_IN_A_LIST:
            yield range(run[0], run[-1] + 1)


def _run_together(lines: Sequence[str], starts: dict[int, str]) -> Iterator[range]:
    """A book that was made from plain text may have its contents as one paragraph of its chapters' titles."""
    titles = [title for _, title in sorted(starts.items()) if title]
    heading = next((number for number, line in enumerate(lines[:-2]) if CONTENTS.fullmatch(line)), None)
    if heading is not None and heading + 2 not in starts:
        listed = [title for title in titles[:_MOST_TITLES_SOUGHT] if title in lines[heading + 2]]
        if len(listed) > 1 and sum(map(len, listed)) > 0.7 * len(lines[heading + 2]):
            yield range(heading, heading + 3)


def _unlisted_starts(pages: Pages) -> dict[int, str]:
    """With no contents to speak of: the headings down to the first level that has several, or else the files."""
    headings = {line: level for line, level in pages.headings.items() if "".join(pages.lines[line : line + 1])}
    if levels := [level for level, count in Counter(headings.values()).items() if count > 1]:
        return {line: as_title(pages.lines[line]) for line, level in headings.items() if level <= min(levels)}
    files = [line for (_, anchor), line in pages.places.items() if not anchor]
    return {line: as_title(pages.lines[line]) if line in headings else "" for line in files} if len(files) > 1 else {}


def _scenes(lines: Sequence[str], normalize: bool) -> list[str]:
    groups = itertools.groupby(lines, lambda line: bool(SCENE_BREAK.fullmatch(line)))
    texts = ("\n".join(group).strip() for is_break, group in groups if not is_break)
    return [literal(f"{text}\n\n", normalize) for text in texts if text]
