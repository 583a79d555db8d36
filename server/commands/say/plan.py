"""The requests that speak some books, in order. They follow from the text alone, so every run makes the same."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evenvox.engine.options import MAX_TEXT_CHARS
from evenvox.server.commands.say.blocks import Block, blocks
from evenvox.server.commands.say.books.book import Book, Chapter, as_title
from evenvox.server.commands.say.books.numerals import with_numbers
from evenvox.server.commands.say.directions import Directions, says_something

SCENE_SECONDS, CHAPTER_SECONDS = 1.5, 2.5
_MAX_BLOCK_CHARS = MAX_TEXT_CHARS * 9 // 10  # which leaves room for the tags that carry over


class Track(NamedTuple):
    """A chapter, as it is recorded."""

    title: str
    blocks: list[Block]


class Plan(NamedTuple):
    tracks: list[Track]
    voice_tags: list[str]
    """One for each voice that the text asks for."""


def titles(books: Sequence[Book]) -> list[str]:
    """Without the chapters that have nothing to say, such as a cover."""
    return [title for book in books for title in _titles(book)]


def plan(books: Sequence[Book], block_chars: int, *, normalize: bool = True) -> Plan:
    """Each file is read alone, so that a tag, comment or code fence left open in one cannot reach into the next."""
    chapters: list[list[Block]] = []
    voice_tags: list[str] = []
    for book in books:
        directions = Directions(normalize=normalize)
        own = with_numbers(book.chapters) if normalize else book.chapters
        chapters += filter(None, (_blocks(chapter, block_chars, directions) for chapter in own))
        voice_tags += directions.voice_tags
    return Plan([Track(*each) for each in zip(titles(books), chapters, strict=True)], voice_tags)


def _titles(book: Book) -> Iterator[str]:
    spoken = (chapter for chapter in book.chapters if any(map(says_something, chapter.scenes)))
    for number, chapter in enumerate(spoken):
        yield chapter.title or (f"Section {number + 1}" if number else book.title or as_title(book.name))


def _blocks(chapter: Chapter, block_chars: int, directions: Directions) -> list[Block]:
    found: list[Block] = []
    for scene in chapter.scenes:
        parts = blocks(scene, _MAX_BLOCK_CHARS, about_chars=block_chars)
        *others, last = (Block(directions.continued(text), pause_seconds) for text, pause_seconds in parts)
        if says_something(scene):
            found += [*others, Block(last.text, SCENE_SECONDS)]
    return [*found[:-1], Block(found[-1].text, CHAPTER_SECONDS)] if found else []
