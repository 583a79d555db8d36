"""Texts that espeak-ng 1.52 cannot take: those that overrun its buffers, and those whose end it drops in silence."""

import re
import unicodedata

import regex

from evenvox.engine.text.cutting import best_cut

_CONTROL = re.compile("[\x00-\t\v-\x1f\ud800-\udfff]")  # \x01 and \x02 start commands, which outlast the text
# These count as letters, and their names outgrow the room for a letter's: "circled m", or a list of eight dots.
_PICTURED_LETTER = re.compile("[ℹ㊗㊙Ⓐ-ⓩ\U0001f130-\U0001f189]")
_BRAILLE = re.compile("[\u2800-\u28ff]")
# Where a sign's name holds a foreign word, the switch of language is misread as the number of a phoneme table.
_MISNAMED = {
    "af": "🤠",
    "ar": "❌❎🆎🈂🈚🈯🈲🈳🈴🈵🈶🈷🈸🈹🈺🉐🉑📀",
    "bg": "🆎🆙🔙🔚🔛🔜🔝",
    "da": "🙆",
    "de": "🆒🆓🆕🚼🤠",
    "el": "✖❌❎🀄🆑🆒🆓🆔🆕🆖🆗🆘🆙🆚🏧🔙🔚🔛🔜🔝",
    "fa": "🆎🆑🆒🆓🆕🆖🆗🆘🆙🆚",
    "fr": "⚽🃏🆒🍛📸🛍🤓🤵🤽🤾🥌🧩",
    "ga": "🀄💴💹🗻😁🤐🧿",
    "gd": "🖕",
    "gu": "✖🆎",
    "hi": "☦🆑🆘",
    "ka": "🆎🆑🆒🆔🆕🆖🆗🆘🆙🔛🔜🔝",
    "ml": "⏯🆖🆗🆙",
    "mr": "🆘",
    "ms": "💶",
    "my": "🔟",
    "ne": "🔟",
    "or": "✖",
    "pa": "🆚",
    "pt": "©🤵🥌🥾",
    "ru": "✌🆘",
    "sd": "✖",
    "si": "✖🆕🆖🆗🆘🆚🈁🈂",
    "ta": "🆎",
    "vi": "⛩✝🌍🌏🌮🌯🍔🍕🍱🍶🎄🎅🎋🎬🎷🎸🎺🎻🏏💶📠📸📹📼🔘🕎🕴🤵🥝🧫🧿",
    "yue": "🙆",
}
_FLAG = re.compile("[\U0001f1e6-\U0001f1ff]+")  # the same, for many countries in many languages
# A word has room for only a few of the signs that are read by name, or of the letters that are read as their code.
_READ_ALONE = regex.compile(
    r"[\u1400-\u1cff\u2c00-\u2dff\ua000-\uabff\U00010000-\U0001044f\U00010480-\U0001efff\U00020000-\U0003ffff]"
    r"|(?<=\p{So})[\p{So}--\p{Regional_Indicator}]",
    regex.V1,
)
# A number's decimals are one word, and are added to it unchecked.
_LONG_NUMBER = re.compile(r"(\d[.,]*(?:\d[.,]*){15})(\d[\d.,]*)")
# espeak looks back for the start of a hyphenated word, and runs off its list if the clause began with no sound or with
# a switch of language. A pause, written as a phoneme, gives it a start to find, but would silence a minus sign.
_PLAIN_START = re.compile(r"""[\s"'(]*[0-9A-Za-zÀ-žА-я][-'’.,0-9A-Za-zÀ-žА-я]*(?![^\s")])|\s*-\.?[0-9]""")
_PAUSE = "[\x02_|]] "

_MOST_DOTS = 8  # "a.b.c" is gathered in 80 bytes, unchecked
_MOST_WORD_BYTES = 150  # a word is copied to 160 when its suffix is taken off, which no unspaced script has
_SPACED_WORD = re.compile("[^\\s\u0e00-\u0eff\u3000-\u9fff\uff00-\uffef]{17,}")
_SPELLED_OUT = re.compile(r"[^\w\s]{12}|[b-df-hj-np-tv-xzB-DF-HJ-NP-TV-XZ]{12}")  # signs, or no vowel
# A clause has room for 300 words and 800 bytes, once Hangul is taken apart and spaces are put around each sign.
_MOST_WORDS, _MOST_BYTES = 280, 760
_WORD = regex.compile(r"\p{Lu}?\p{Ll}+|[[\p{Lo}\p{M}]--[\u3040-\u9fff]]+|\S", regex.V1)
# A word has room for 200 phonemes, stresses and pauses, and a clause for 1,000. They show as at least this much IPA.
_FULL_WORD_CHARS, _FULL_CLAUSE_CHARS = 120, 750


def defuse(text: str, tag: str) -> str:
    """Rewrites what is unsafe wherever it stands. Ordinary text stays as it is."""
    text = _CONTROL.sub(" ", text)
    if not text.isascii():
        language = tag.partition("-")[0]
        for sign in _MISNAMED.get(language, ""):
            text = text.replace(sign, " ")
        if language != "en":
            text = _FLAG.sub(" ", text)
        text = _PICTURED_LETTER.sub(_plain_letter, _BRAILLE.sub(" ", text))
        text = _READ_ALONE.sub(r" \g<0> ", text)
    return _LONG_NUMBER.sub(lambda number: " ".join([number[1], *number[2]]), text)


def defuse_start(clause: str) -> str:
    return _PAUSE + clause if "-" in clause and not _PLAIN_START.match(clause) else clause


def divide_if_too_long(clause: str) -> list[str]:
    """The halves of a clause that espeak has no room for."""
    if len(clause) <= _MOST_DOTS:
        return []
    is_too_long = clause.count(".") > _MOST_DOTS or bool(_SPELLED_OUT.search(clause))
    if not is_too_long and (size := _bytes(clause)) > _MOST_WORD_BYTES:
        words = len(_WORD.findall(clause))
        longest = max(map(_bytes, _SPACED_WORD.findall(clause)), default=0)
        is_too_long = words > _MOST_WORDS or size + 2 * words > _MOST_BYTES or longest > _MOST_WORD_BYTES
    return _halves(clause) if is_too_long else []


def divide_if_cut_short(clause: str, spoken: str) -> list[str]:
    """The halves of a clause, if its phonemes are so many that some may be missing."""
    is_full = len(spoken) >= _FULL_WORD_CHARS and (
        len(spoken) >= _FULL_CLAUSE_CHARS or max(map(len, spoken.split(" "))) >= _FULL_WORD_CHARS
    )
    return _halves(clause) if is_full else []


def _plain_letter(pictured: re.Match[str]) -> str:
    plain = unicodedata.normalize("NFKC", pictured[0])
    return unicodedata.name(plain)[-1] if plain == pictured[0] else plain  # as in NEGATIVE SQUARED LATIN ... LETTER A


def _bytes(text: str) -> int:
    return len(unicodedata.normalize("NFD", text).encode())


def _halves(clause: str) -> list[str]:
    clause = clause.strip()
    if len(clause) < 2:
        return []
    cut = best_cut(clause, len(clause) // 2)
    return [clause[:cut], clause[cut:]]
