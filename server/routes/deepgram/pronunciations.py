"""Deepgram's inline IPA, which is a JSON object of `word` and `pronounce` with a backslash before each brace."""

import html
import re

import msgspec
from msgspec import Struct

MAX_CHARS = 400
_WHOLE = re.compile(rf"\\\{{([^{{}}]{{1,{MAX_CHARS}}})\\\}}")
_UNFINISHED = re.compile(r"\\(?:\{[^{}]*)?\Z")


class Pronunciation(Struct):
    word: str
    pronounce: str


def with_phoneme_tags(text: str) -> str:
    return _WHOLE.sub(_as_phoneme_tag, text)


def split_unfinished(text: str) -> tuple[str, str]:
    """The text that can be read now, and the end of it that may be the start of a pronunciation."""
    found = _UNFINISHED.search(text, len(text) - MAX_CHARS - 3)
    return (text[: found.start()], found[0]) if found else (text, "")


def _as_phoneme_tag(found: re.Match[str]) -> str:
    try:
        given = msgspec.json.decode(f"{{{found[1]}}}", type=Pronunciation)
    except msgspec.DecodeError:
        return found[0]
    return f'<phoneme alphabet="ipa" ph="{html.escape(given.pronounce)}">{html.escape(given.word, False)}</phoneme>'
