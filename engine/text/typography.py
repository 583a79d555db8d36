"""Typography in any language: plain characters before a language's rules, plain punctuation after them."""

import re
import unicodedata

import regex

from .characters import UNSPACED_LETTER
from .rewriting import GLUE, Match, Rule, apply

_PLAIN = str.maketrans(
    dict.fromkeys("‘’‚‛ʼ´′", "'")
    | dict.fromkeys("“”„‟«»″‹›", '"')
    | dict.fromkeys("‐‑", "-")
    | {"‒": "–", "―": "—", "⸺": "—", "⸻": "—", "⁄": "/", "…": "...", "™": "", "®": "", "℠": "", "˚": "°", "∶": ":"}
    | {"㎠": "cm²", "㎡": "m²", "㎢": "km²", "㎤": "cm³", "㎥": "m³"}
)
# Ligatures, full-width and "fancy" letters. Not fractions, superscripts or Chinese punctuation, which carry meaning.
_COMPATIBLE = re.compile(
    "[\ufb00-\ufb06\u2080-\u2089\u2160-\u217f\u2460-\u2473\u24b6-\u24e9\u3380-\u33dd\U0001d400-\U0001d7ff"
    "０-９Ａ-Ｚａ-ｚ％＄＋－．／＝＠＆＃～￥℃℉‼⁉ſ]+"
)
_NEGATIVE_SIGN = re.compile(r"(?<![\w)])−(?=[\d.$€£])")  # elsewhere it subtracts, which a hyphen rarely does
_TRANSCRIPTION = re.compile(
    r"(?<![\w/])/(?=[^/ ]{0,40}[\u0250-\u02a8ˈˌː])([^/]{1,80})/(?![\w/])"
)  # as in Nice (/niːs/)


def simplify(text: str) -> str:
    if text.isascii():
        return text
    text = _NEGATIVE_SIGN.sub("-", _TRANSCRIPTION.sub(r"\1", text).translate(_PLAIN))
    return _COMPATIBLE.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text)


_DECORATION = regex.compile(r"[[\p{So}\p{Sk}\x1b*_\\{}\[\]†‡¶•‣※]--[°©№]]+", regex.V1)
_UNUSUAL = re.compile(r"""[^A-Za-z '"\xa0](?:(?<![,.?!;:-])|(?<![A-Za-z].))""").search


def _attach(marks: Match) -> str:
    """Of the marks between two words keeps the strongest, and joins it to the first word."""
    run = marks[0]
    kept = re.search(r"\?!?|!", run) or re.search(r"\.{3}|[.;:]", run.replace(" ", ""))
    closer = '"' * run.count('"')
    if not marks.string[: marks.start()].strip(' \xa0"'):
        return closer + " " * run.count(" ")
    return (kept[0] if kept else ",") + closer + (" " * run.count(" ") or GLUE)


_DASH = r"—+|-{2,}|(?<!\S)[-–](?!\S)|(?<!\d)–(?=\s|$)"
_PUNCTUATION = [
    Rule(r"(?<=[a-z])\((e?s)\)", lambda plural: plural[1]),
    Rule(r"\.(?<!\.\.)\.++(?=\w)", "... "),  # espeak fuses the words around a bare ellipsis
    Rule(r"(?<!\s)\s++([，。！？；：、])", lambda mark: mark[1], needs="[，。！？；：、]"),
]
_WITH_COMMAS = [*_PUNCTUATION, Rule(f"[()|—]+|{_DASH}", ", ")]
_WITH_DASHES = [*_PUNCTUATION, Rule(r"[()|]+", ", "), Rule(_DASH, "—")]
_MARKS = re.compile(r"""(?<![\s,.;:!?])(?:\s*+[,.;:!?])+(?:\s*"(?=\s|$))?(?:\s+|$)""")


def punctuate(text: str, *, keep_dashes: bool = False) -> str:
    """Leaves only the marks that a voice can act on: asides and dashes become commas, and runs of marks one mark."""
    if not _UNUSUAL(text):
        return text
    return _MARKS.sub(_attach, apply(_WITH_DASHES if keep_dashes else _WITH_COMMAS, _DECORATION.sub(GLUE, text)))


def finish(text: str) -> str:
    """Gives a heading, list item or table row the full stop that makes it sound finished."""
    words = text.rstrip(" ," + GLUE)
    if not words[-1:].isalnum():
        return text
    return words + ("。" if UNSPACED_LETTER.match(words[-1]) else ".") + " " * text.count(" ", len(words))
