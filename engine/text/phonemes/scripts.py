"""Text in a script that a language's rules lack, which espeak would read as "Chinese letter, Chinese letter"."""

from functools import lru_cache

import regex
from anyascii import anyascii

# Each script, the language that lends its rules, and the others that have their own.
_READERS = {
    "Han": "cmn yue",
    "Hiragana": "ja",
    "Katakana": "ja",
    "Cyrillic": "ru ba be bg bs cv hr kk ky lfn mk nog sr tt uk uz",
    "Greek": "el grc",
    "Arabic": "fa ar sd ug ur",  # the rules for Persian guess the unwritten vowels
    "Hebrew": "he",
    "Ethiopic": "am ti",
    "Telugu": "te",
    "Oriya": "or",
}
_ROMANISED_EXCEPT_IN = {"Thai": "th", "Myanmar": "my shn", "Shavian": "en-shaw"}
# espeak changes its language for these by itself.
_BORROWED_BY_ESPEAK = "Hangul Devanagari Georgian Armenian Tamil Bengali Kannada Malayalam Gujarati Gurmukhi Sinhala"
_LETTERS = {
    "Han": r"[\u3007\u4e00-\u9fa5]",
    "Hiragana": r"[\u3041-\u3094\u30a1-\u30f4\u30fc]",
    "Katakana": r"[\u30a1-\u30f4]",
    "Greek": r"\p{Greek}\p{M}*\p{Greek}+",  # one alone is a symbol, which has a name
}
_UKRAINIAN = regex.compile("[ґєії]", regex.IGNORECASE)
_NOT_RUSSIAN = r"[[\p{Cyrillic}&&\p{L}]--[а-яёґєіїА-ЯЁҐЄІЇ]]"
_MARKED_LATIN = r"[\u01a0\u01a1\u01af\u01b0\u1e00-\u1e9d\u1ea0-\u1eff]"  # Việt, Kṛṣṇa
_BEYOND_LATIN = regex.compile(r"[\p{L}--[\x00-\u024f]]|[\u01a0-\u01b0]", regex.V1)
_FULL_SIZE = str.maketrans(
    "ぁぃぅぇぉゃゅょゎァィゥェォャュョヮ", "あいうえおやゆよわアイウエオヤユヨワ", "ーっッゝゞヽヾ"
)
UNREAD_KANA = "dʒˈapəniːz(ja)"
IPA = "ipa"
_REMEMBERED_LANGUAGES = 32


def has_foreign_letters(text: str) -> bool:
    return not text.isascii() and bool(_BEYOND_LATIN.search(text))


def full_size_kana(clause: str) -> str:
    """The rules for Japanese know small kana and the length mark only after certain others."""
    return clause.translate(_FULL_SIZE)


def romanised(text: str, tag: str) -> str:
    """With Latin letters for those that espeak has no rules for, in this language or one that it could borrow from."""
    return _unreadable(tag).sub(lambda word: anyascii(word[0]).lower(), text)


def passages(clause: str, tag: str) -> list[tuple[str, str]]:
    """Each stretch of the clause, and the language whose rules can read it, or `IPA` for a transcription."""
    found, end = [], 0
    for passage in _foreign(tag).finditer(clause):
        reader = _READERS.get(passage.lastgroup or "", IPA).partition(" ")[0]
        reader = "uk" if reader == "ru" and _UKRAINIAN.search(passage[0]) else reader
        found += [(clause[end : passage.start()], tag), (passage[0], reader)]
        end = passage.end()
    return [(text, reader) for text, reader in [*found, (clause[end:], tag)] if text.strip(" -/")]


def _own_scripts(tag: str) -> list[str]:
    names = {tag, tag.partition("-")[0]}
    return [script for script, tags in (_READERS | _ROMANISED_EXCEPT_IN).items() if names & set(tags.split())]


@lru_cache(_REMEMBERED_LANGUAGES)
def _unreadable(tag: str) -> "regex.Pattern[str]":
    own = _own_scripts(tag)
    known = {"Latin", "Common", "Inherited", *_BORROWED_BY_ESPEAK.split(), *_READERS, *own} - {"Han"}
    letters = "".join(rf"\p{{{script}}}" for script in sorted(known)) + _LETTERS["Han"]
    kinds = [rf"(?:[\p{{L}}--[{letters}]]\p{{M}}*)+"]
    kinds += [] if "Cyrillic" in own else [rf"\b\p{{Cyrillic}}*{_NOT_RUSSIAN}\p{{Cyrillic}}*"]
    kinds += [] if tag.startswith("vi") else [_MARKED_LATIN]
    return regex.compile("|".join(kinds), regex.V1)


@lru_cache(_REMEMBERED_LANGUAGES)
def _foreign(tag: str) -> "regex.Pattern[str]":
    own = _own_scripts(tag)
    letters = {script: _LETTERS.get(script, rf"[\p{{{script}}}&&\p{{L}}]") for script in _READERS}
    lent = [rf"(?P<{script}>(?:{each}\p{{M}}*[ -]*)+)" for script, each in letters.items() if script not in own]
    marks = r"\u0250-\u02a8ˈˌː" if tag.startswith("en") else "ˈˌː"  # elsewhere, ə and ɛ may be letters
    transcription = rf"(?<![\p{{Latin}}ˈˌːθ])[\p{{Latin}}θ]*[{marks}][\p{{Latin}}\p{{M}}ˈˌːθ.]*"
    return regex.compile("|".join([transcription, *lent]), regex.V1)
