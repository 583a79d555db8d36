"""Clean-up of single characters. It needs no context, so text may be cut anywhere before it."""

import re

import regex

HAN = "\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
UNSPACED = HAN + "\u3040-\u30ff"
UNSPACED_LETTER = re.compile(f"[{UNSPACED}]")
# Pictures that can stand for a word.
TICKS = "✅✓✔☑"
CROSSES = "❌✗✘✖❎☒"
SIGNS = TICKS + CROSSES + "⭐★❤♥"

_LINE_BREAK = re.compile("\r\n?|[\v\f\x85\u2028]")
# Escapes, soft hyphens and signs wait for the markup reader, which sees their context.
_BLANK = regex.compile(r"[[\p{Cc}\p{Z}]--[\n \x00\x1b]]+", regex.V1)
# Joiners spell words in Persian and Hindi.
_INVISIBLE = regex.compile(r"[[\x00\ufffc\ufffd\p{Cf}\p{Cs}\p{Co}\p{DI}\p{Me}]--[\xad\u200c\u200d]]+", regex.V1)
_PICTURE = regex.compile(
    rf"[[\p{{Extended_Pictographic}}\p{{Emoji_Modifier}}\p{{Regional_Indicator}}]--[©®™‼⁉{SIGNS}]]+", regex.V1
)
_OPERATORS = str.maketrans("➕➖➗➡", "+−÷→")
_SPEECH = re.compile(r"[^\W_]")


def clean(text: str, *, keep_emoji: bool = False) -> str:
    """Leaves visible characters, plain spaces and line feeds."""
    if not text.replace("\n", " ").isprintable():
        text = _BLANK.sub(_blank, _LINE_BREAK.sub("\n", text).replace("\u2029", "\n\n"))
    elif text.isascii():
        return text
    text = _INVISIBLE.sub("", text)
    if keep_emoji or text.isascii():
        return text
    return _PICTURE.sub(_blank, text.translate(_OPERATORS))


def _blank(run: "regex.Match[str]") -> str:
    return " " * len(run[0])


def has_speech(text: str) -> bool:
    return _SPEECH.search(text) is not None
