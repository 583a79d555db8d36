"""Clean-up of single characters. It needs no context, so text may be cut anywhere before it."""

import re

import regex

HAN = "\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
UNSPACED = HAN + "\u3040-\u30ff"
UNSPACED_LETTER = re.compile(f"[{UNSPACED}]")
# Input is cleared of private-use characters, so they can stand in for a model's own tags.
FIRST_STAND_IN = 0xE000

_LINE_BREAK = re.compile("\r\n?|[\v\f\x85\u2028]")
_BLANK = regex.compile(r"[[\p{Cc}\p{Z}]--[\n \x00]]", regex.V1)
# Soft hyphens wait for the markup reader, since they may end a line. Joiners spell words in Persian and Hindi.
_INVISIBLE = regex.compile(r"[[\x00\ufffc\ufffd\p{Cf}\p{Cs}\p{Co}\p{DI}\p{Me}]--[\xad\u200c\u200d]]+", regex.V1)
_PICTURE = regex.compile(r"[[\p{Extended_Pictographic}\p{Emoji_Modifier}\p{Regional_Indicator}]--[©®™‼⁉]]", regex.V1)
_SPEECH = re.compile(r"[^\W_]")


def clean(text: str, *, keep_emoji: bool = False) -> str:
    """Leaves visible characters, plain spaces and line feeds."""
    if text.isascii() and text.isprintable():
        return text
    text = _LINE_BREAK.sub("\n", text).replace("\u2029", "\n\n")
    text = _INVISIBLE.sub("", _BLANK.sub(" ", text))
    return text if keep_emoji or text.isascii() else _PICTURE.sub(" ", text)


def has_speech(text: str) -> bool:
    return _SPEECH.search(text) is not None
