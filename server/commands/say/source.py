"""Where the text comes from."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path

from evenvox.engine.errors import SetupError

STANDARD_STREAM = Path("-")


def read_texts(argument: str | None, paths: Sequence[Path], encoding: str) -> list[str]:
    """All of them at once, so that a bad byte in the last chapter is found before the first is spoken."""
    if argument is not None and paths:
        raise SetupError("give either TEXT or -i, not both")
    if argument is not None:
        if re.search("[\udc80-\udcff]", argument):  # how Python hands over bytes that it could not decode
            raise SetupError("TEXT is not in the locale's encoding: pass it as a file, with -i and --encoding")
        return [argument]
    if paths.count(STANDARD_STREAM) > 1:
        raise SetupError("standard input can be read only once, so give -i - only once")
    if paths:
        return [_read(path, encoding) for path in paths]
    if sys.stdin.isatty() or not (text := _read(STANDARD_STREAM, encoding)):
        raise SetupError("there is no text: give TEXT, name a file with -i, or pipe it in")
    return [text]


def _read(path: Path, encoding: str) -> str:
    if path == STANDARD_STREAM:
        return _decode(sys.stdin.buffer.read(), encoding, "standard input")
    try:
        return _decode(path.read_bytes(), encoding, str(path))
    except OSError as error:
        raise SetupError(f"cannot read {path}: {error.strerror}") from None


def _decode(data: bytes, encoding: str, name: str) -> str:
    """A BOM and CRLF stay in: the text reader reads them as it would a clean file."""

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
