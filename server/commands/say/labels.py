"""What a recording is called: its tags, and the names of its chapters' files."""

import re
from collections.abc import Sequence

from evenvox.clients.files.tags import Tags
from evenvox.server.commands.say.books.book import Book, as_title
from evenvox.server.commands.say.plan import Track

_MAX_TITLE_BYTES = 120
# What is part of a path, or is forbidden on the FAT card of a player.
_NOT_IN_NAMES = re.compile(r'[\s/\\:*?"<>|\u202a-\u202e\u2066-\u2069]+')


def tags_of(books: Sequence[Book], suffix: str, tracks: Sequence[Track], number: int | None) -> Tags:
    """For all the tracks, or for one. Of several books, the first that has a title, an author or a cover gives it."""
    is_audiobook = suffix.lower() == ".m4b"
    titles = (book.title for book in books if len(books) == 1 or book.author)  # or a file's heading would name them all
    title = next(filter(None, titles), as_title(books[0].name) if is_audiobook or number is not None else "")
    author = next(filter(None, (book.author for book in books)), "")
    fields = {"title": title, "album": title, "artist": author, "album_artist": author}
    if number is not None:
        fields |= {"title": tracks[number].title, "track": f"{number + 1}/{len(tracks)}"}
    if is_audiobook:
        fields |= {"genre": "Audiobook", "media_type": "2"}
    cover = next((book.cover for book in books if book.cover), None)
    return Tags({name: value for name, value in fields.items() if value}, cover)


def file_stems(titles: Sequence[str]) -> list[str]:
    """Numbered, so that they sort in order, differ, and are never hidden files or options."""
    width = max(len(str(len(titles))), 2)
    safe = (_NOT_IN_NAMES.sub(" ", title).encode()[:_MAX_TITLE_BYTES].decode(errors="ignore") for title in titles)
    return [f"{number:0{width}} {title.strip(' .')}".rstrip() for number, title in enumerate(safe, 1)]
