"""Text to tokens. ChatTTS reads Latin letters, Chinese characters, commas and full stops, and nothing else."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from evenvox.engine.errors import SpeechError
from evenvox.engine.models import Source
from evenvox.engine.models.chattts.checkpoint import open_checkpoint
from evenvox.engine.models.chattts.details import SAMPLE_RATE, SAMPLES_PER_CODE
from evenvox.engine.models.chattts.homophones import Homophones
from evenvox.engine.models.chattts.vocabulary import PROSODY_TAGS, SOUND_SECONDS
from evenvox.engine.text.characters import HAN

CODES_PER_SECOND = SAMPLE_RATE / SAMPLES_PER_CODE

# Conversational speech: about 175 English words or 270 Chinese characters a minute, before pauses.
_LETTER_SECONDS = 0.062
_WORD_SECONDS = 0.064
_HAN_SECONDS = 0.22
_MARK_SECONDS = 0.2
_EDGE_SECONDS = 0.2

TAG = re.compile("|".join(map(re.escape, PROSODY_TAGS)))
_HAN = re.compile(f"[{HAN}]")
_HAN_RUN = re.compile(f"[{HAN}]+")
_LATIN_WORD = re.compile("[A-Za-z]+")
_LETTERS = rf"(?:[^\W_{HAN}]|[\u0300-\u036f]){{1,64}}"  # dividing a word takes time in the square of its length
_HYPHEN_IN_WORD = r"\b-\b"  # upstream makes it a comma, which would put a pause into "twenty-one"
# No unit but a prosody tag holds both a bracket and a letter, so no text can spell a structural tag.
_UNIT = re.compile(rf"{_LETTERS}(?:['’]{_LETTERS})?|{TAG.pattern}|(?!{_HYPHEN_IN_WORD})\S")
_WORD = re.compile(r"[A-Za-z]+|\S")
_READABLE = re.compile(f"[A-Za-z {HAN}]*")

# Any other mark is dropped, as upstream drops it: quotes, and even question marks.
_MARKS = (
    dict.fromkeys(",:;()<>-–—", ",")
    | dict.fromkeys(".!…", ".")
    | dict.fromkeys("，：；（）【】『』「」《》－", "，")
    | dict.fromkeys("。！", "。")
    | {"、": "、"}
)
_FULL_WIDTH = {",": "，", ".": "。"}
# What Unicode's decomposition leaves alone.
_PLAIN = str.maketrans(
    dict.fromkeys("'’ʼʻ", "")
    | {"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "ı": "i", "〇": "零"}
    | {"ẞ": "SS", "Æ": "Ae", "Œ": "Oe", "Ø": "O", "Ł": "L", "Đ": "D", "Ð": "D", "Þ": "Th"}
)


class Tokenizer:
    def __init__(self, source: Source) -> None:
        self._vocabulary = vocabulary = open_checkpoint(source).vocabulary()
        self.ids = vocabulary.pieces | vocabulary.tags
        self.control_tokens = sorted(token for tag, token in vocabulary.tags.items() if tag not in SOUND_SECONDS)
        """Every tag that is not a sound."""
        self._seconds = {token: _seconds(piece) for piece, token in self.ids.items()}
        self._silent = {*self.control_tokens, *(self.ids.get(mark) for mark in _MARKS.values())}
        self._homophones = Homophones(list(filter(_HAN.fullmatch, vocabulary.pieces)))
        # Word pieces never span words, and looking a word up is many times quicker than dividing it.
        self._unit_tokens = lru_cache(maxsize=1 << 16)(self._encode_unit)

    def encode(self, text: str) -> list[int]:
        """Raises a `SpeechError` for a word that the model cannot read."""
        chinese = not text.isascii() and len(_HAN.findall(text)) > len(_LATIN_WORD.findall(TAG.sub(" ", text)))
        text = _HAN_RUN.sub(lambda run: self._homophones.respell(_plain(run[0])), text)
        return [token for unit in _UNIT.findall(text) for token in self._unit_tokens(unit, chinese)]

    def is_audible(self, tokens: Iterable[int]) -> bool:
        return not self._silent.issuperset(tokens)

    def expected_codes(self, tokens: Iterable[int]) -> int:
        return round(CODES_PER_SECOND * (_EDGE_SECONDS + sum(map(self._seconds.__getitem__, tokens))))

    def _encode_unit(self, unit: str, chinese: bool) -> list[int]:
        if unit in PROSODY_TAGS:
            return [self.ids[unit]]
        if mark := _MARKS.get(unit):
            plain = _FULL_WIDTH.get(mark, mark) if chinese else mark
        elif unit[0].isalnum() or len(unit) > 1:
            plain = _plain(unit)
        else:
            return []
        words = [self._vocabulary.divide(word) for word in _WORD.findall(plain)]
        if not (mark or _READABLE.fullmatch(plain)) or None in words:
            remedy = "write numbers in words" if any(map(str.isdigit, plain)) else "respell it, as `lexicon` can"
            message = f"ChatTTS reads only English letters and Mandarin syllables, not {unit[:40]!r}: {remedy}"
            raise SpeechError("invalid_request", message, "text")
        return [token for word in words for token in word or ()]


def _plain(word: str) -> str:
    bare = (each for each in unicodedata.normalize("NFKD", word) if not unicodedata.combining(each))
    return "".join(bare).translate(_PLAIN)


def _seconds(piece: str) -> float:
    """How long a word piece takes to say."""
    if piece.startswith("##"):
        return _LETTER_SECONDS * len(piece.removeprefix("##"))
    if piece.startswith("["):
        return SOUND_SECONDS.get(piece, 0.0)
    if not piece.isalpha():
        return _MARK_SECONDS
    return _WORD_SECONDS + _LETTER_SECONDS * len(piece) if piece.isascii() else _HAN_SECONDS
