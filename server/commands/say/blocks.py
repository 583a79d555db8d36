"""Divides a text of any length into requests."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from evenvox.engine.options import MAX_TEXT_CHARS
from evenvox.engine.text.pauses import LINE, PARAGRAPH, SENTENCE_SECONDS

# Code and comments are skipped only by a request that sees both of their ends.
_SILENT = re.compile(
    r"""
    (?P<opening>
        ^[\ufeff >]{0,40} (?P<fence> `{3,20}(?![^\n]*`) | ~{3,20}(?=[ ]?[a-z]) ) [ ]?[\w+#-]{0,21}
      | (?<!`)<!--
    )
    .*?
    (?: (?(fence) (?P=fence) | --> ) | (?P<unclosed>\Z) )
    """,
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
# Best first, with the pause that the text reader would have made there. Each matches up to the last such place.
_PLACES = [
    (re.compile(f".*(?:{place})", re.DOTALL), pause_seconds)
    for place, pause_seconds in (
        (r"\n[ \t\r]*\n", PARAGRAPH.seconds),
        (r"[.!?。！？][\"”’」]?\r?\n", LINE.seconds),
        (r"\w{4}[.!?][\"”’]?\s|[。！？][”」]?", SENTENCE_SECONDS),
        (r"\s", 0.0),
    )
]


class Block(NamedTuple):
    text: str
    pause_seconds: float
    """The silence between this block and the next."""


def blocks(text: str, max_chars: int = MAX_TEXT_CHARS) -> Iterator[Block]:
    """As few as possible, since the device drains at the end of each and ChatTTS settles on its voice again."""
    while len(text) > max_chars:
        block, text = _cut(text, max_chars)
        yield block
    yield Block(text, PARAGRAPH.seconds)  # before another text, if one follows


def _cut(text: str, max_chars: int) -> tuple[Block, str]:
    """The first block and the rest. Code or a comment that fills a block is closed in it and reopened in the next."""
    window = text[:max_chars]
    prose = _SILENT.sub(lambda silent: "x" * len(silent[0]), window)
    for place, pause_seconds in _PLACES:
        if found := place.match(prose):
            return Block(text[: found.end()], pause_seconds), text[found.end() :]
    if silent := _SILENT.match(window):
        if silent["unclosed"] is None:
            return Block(silent[0], 0.0), text[silent.end() :]
        closing = f"\n{silent['fence'] or '-->'}"
        end = max_chars - len(closing)
        return Block(text[:end] + closing, 0.0), f"{silent['opening']}\n{text[end:]}"
    return Block(window, 0.0), text[max_chars:]
