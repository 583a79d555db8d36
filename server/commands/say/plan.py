"""The requests that speak some books, in order. They follow from the text alone, so every run makes the same."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evenvox.engine.text.characters import has_speech
from evenvox.server.commands.say.blocks import Block, blocks
from evenvox.server.commands.say.books.book import Book, as_title

SCENE_SECONDS, CHAPTER_SECONDS = 1.5, 2.5


class Track(NamedTuple):
    """A chapter, as it is recorded."""

    title: str
    blocks: list[Block]


def titles(books: Sequence[Book]) -> list[str]:
    return [title for book in books for title, _ in _chapters(book)]


def plan(books: Sequence[Book], block_chars: int) -> list[Track]:
    """Each file is read alone, so that a comment or code fence left open in one cannot silence the next."""
    return [Track(title, _blocks(scenes, block_chars)) for book in books for title, scenes in _chapters(book)]


def _chapters(book: Book) -> Iterator[tuple[str, list[str]]]:
    """Without those that have nothing to say, such as a cover."""
    spoken = [chapter for chapter in book.chapters if any(map(has_speech, chapter.scenes))]
    for number, (title, scenes) in enumerate(spoken):
        yield title or (f"Section {number + 1}" if number else book.title or as_title(book.name)), scenes


def _blocks(scenes: Sequence[str], block_chars: int) -> list[Block]:
    found: list[Block] = []
    for scene in filter(has_speech, scenes):
        *others, last = blocks(scene, about_chars=block_chars)
        found += [*others, Block(last.text, SCENE_SECONDS)]
    return [*found[:-1], Block(found[-1].text, CHAPTER_SECONDS)]
