"""Divides a text of any length into requests."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from evenvox.engine.options import MAX_TEXT_CHARS
from evenvox.engine.text.pauses import LINE, PARAGRAPH, SENTENCE_SECONDS
from evenvox.server.commands.say.unspoken import FENCE, blank_tag, masked

# Code and comments are skipped only by a request that sees both of their ends.
_SILENT = re.compile(
    rf"""
    (?P<opening> {FENCE} [ ]?[\w+#-]{{0,21}} | (?<!`)<!-- )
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
# Where a block may end though it need not. A pause that was asked for replaces the usual one, so not beside one,
# nor beside anything masked, behind which there may be one.
_BESIDE_NO_PAUSE = r"(?<!\s)(?<!\0>)(?:{})(?!\s|<\0)"
_INDIVISIBLE = re.compile(
    r"<break\b[^<>]{0,80}>|\[(?:pause|break)[^\[\]]{0,30}\]|<(sub|say-as|phoneme|spell|desc|metadata)\b.{0,3000}?</\1>",
    re.DOTALL | re.IGNORECASE,
)
_LOOKAHEAD_CHARS = 10
_GOOD_PLACES = [
    (re.compile(_BESIDE_NO_PAUSE.format(place)), pause_seconds)
    for place, pause_seconds in (
        (r"[ \t\r]*+\n[ \t\r]*+\n\s*+|</p>\s*+", PARAGRAPH.seconds),
        (r"(?:(?<=\w{4}[.!?])|(?<=\w{4}[.!?][\"”’])|(?<=[。！？」]))[ \t\r]*+\n\s*+", PARAGRAPH.seconds),
        (r"(?<=[a-z]{6}[.!?]) (?=[A-Z])|(?<=[。！？])(?=\w)", SENTENCE_SECONDS),
    )
]


class Block(NamedTuple):
    text: str
    pause_seconds: float
    """The silence between this block and the next."""


def blocks(text: str, max_chars: int = MAX_TEXT_CHARS, *, about_chars: int = MAX_TEXT_CHARS) -> Iterator[Block]:
    """None is over `max_chars`. They are near `about_chars` as far as there are places where a cut is not heard."""
    while len(text) > max_chars:
        block, text = _cut(text, max_chars)
        yield from _divided(block, about_chars)
    yield from _divided(Block(text, PARAGRAPH.seconds), about_chars)


def _divided(block: Block, about_chars: int) -> Iterator[Block]:
    text, start, reach = block.text, 0, about_chars
    prose = text if len(text) <= about_chars else _INDIVISIBLE.sub(lambda found: blank_tag(found[0]), masked(text))
    while len(text) - reach > about_chars // 4:
        limit = min(reach + about_chars, len(text))
        for place, pause_seconds in _GOOD_PLACES:
            found = place.search(prose, reach, limit + _LOOKAHEAD_CHARS)
            if found and found.end() < limit:
                yield Block(text[start : found.end()], pause_seconds)
                start = reach = found.end()
                break
        reach += about_chars
    yield Block(text[start:], block.pause_seconds)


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
