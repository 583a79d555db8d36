"""Where the text comes from."""

import re
import sys
from pathlib import Path

from evenvox.engine.errors import SetupError

STANDARD_STREAM = Path("-")


def read_text(argument: str | None, path: Path | None, encoding: str) -> str:
    """All of it at once, so that a bad byte in the last chapter is found before the first is spoken."""
    if argument is not None and path:
        raise SetupError("give either TEXT or -i, not both")
    if argument is not None:
        if re.search("[\udc80-\udcff]", argument):  # how Python hands over bytes that it could not decode
            raise SetupError("TEXT is not in the locale's encoding: pass it as a file, with -i and --encoding")
        return argument
    if path and path != STANDARD_STREAM:
        try:
            return _decode(path.read_bytes(), encoding, str(path))
        except OSError as error:
            raise SetupError(f"cannot read {path}: {error.strerror}") from None
    data = sys.stdin.buffer.read() if path or not sys.stdin.isatty() else b""
    if not data and not path:
        raise SetupError("there is no text: give TEXT, name a file with -i, or pipe it in")
    return _decode(data, encoding, "standard input")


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
