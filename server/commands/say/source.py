"""Where the text comes from."""

import io
import re
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import IO

from evenvox.engine.errors import SetupError
from evenvox.server.commands.say.books.book import Book
from evenvox.server.commands.say.books.plain import read_plain

STANDARD_STREAM = Path("-")
_UNNAMED = "Speech"
_OTHER_DOCUMENTS = {
    "a PDF": (0, b"%PDF-"),
    "a Kindle book": (60, b"BOOKMOBI"),
    "an RTF document": (0, b"{\\rtf"),
    "an Office document": (0, b"\xd0\xcf\x11\xe0"),
}


def read_books(argument: str | None, paths: Sequence[Path], encoding: str, *, normalize: bool = True) -> list[Book]:
    """All of them at once, so that a bad byte in the last chapter is found before the first is spoken."""
    if argument is not None and paths:
        raise SetupError("give either TEXT or -i, not both")
    if argument is not None:
        if re.search("[\udc80-\udcff]", argument):  # how Python hands over bytes that it could not decode
            raise SetupError("TEXT is not in the locale's encoding: pass it as a file, with -i and --encoding")
        return [_with_remarks(read_plain(argument, _UNNAMED), "the text")]
    if paths.count(STANDARD_STREAM) > 1:
        raise SetupError("standard input can be read only once, so give -i - only once")
    if paths:
        return [_read(path, encoding, normalize) for path in paths]
    if sys.stdin.isatty() or not (data := sys.stdin.buffer.read()):
        raise SetupError("there is no text: give TEXT, name a file with -i, or pipe it in")
    return [_book(io.BytesIO(data), STANDARD_STREAM, encoding, normalize)]


def _read(path: Path, encoding: str, normalize: bool) -> Book:
    try:
        with nullcontext(sys.stdin.buffer) if path == STANDARD_STREAM else path.open("rb") as file:
            is_plain_file = path != STANDARD_STREAM and file.seekable()
            return _book(file if is_plain_file else io.BytesIO(file.read()), path, encoding, normalize)
    except OSError as error:
        raise SetupError(f"cannot read {path}: {error.strerror}") from None


def _book(file: IO[bytes], path: Path, encoding: str, normalize: bool) -> Book:
    called, name = ("standard input", _UNNAMED) if path == STANDARD_STREAM else (str(path), path.stem)
    start = file.read(68)
    file.seek(0)
    if start.startswith(b"PK\3\4") or path.suffix.lower() == ".epub":
        from evenvox.server.commands.say.books.epub.reading import read_epub

        return _with_remarks(read_epub(file, called, name, normalize=normalize), called)
    for kind, (offset, signature) in _OTHER_DOCUMENTS.items():
        if start.startswith(signature, offset):
            raise SetupError(f"{called} is {kind}: convert it to EPUB or text")
    book = read_plain(_decode(file.read(), encoding, called), name)
    if not book.chars:
        book.remarks.append(f"{called} is empty.")
    return _with_remarks(book, called)


def _with_remarks(book: Book, called: str) -> Book:
    if book.left_out:
        book.remarks.append(f"Left out of {called}: {', '.join(book.left_out)}.")
    return book


def _decode(data: bytes, encoding: str, name: str) -> str:
    def refusal(cause: str, examples: str) -> SetupError:
        return SetupError(f"{name} is not {encoding} text ({cause}): name its encoding with --encoding, {examples}")

    try:
        text = data.decode(encoding)
    except LookupError:
        raise SetupError(f"--encoding takes a name such as utf-8, cp1252 or utf-16, not {encoding!r}") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise refusal(f"byte 0x{data[error.start]:02x} on line {line}", "such as cp1252 or utf-16") from None
    if "\0" in text:
        raise refusal("it has NUL bytes, as UTF-16 does", "such as utf-16-le or utf-16-be")
    return text
