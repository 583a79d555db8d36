"""Text to the phonemes that Kokoro was trained on, which are IPA with one letter for each diphthong and affricate."""

import re
import unicodedata
from collections.abc import Mapping

from evenvox.engine.errors import SpeechError
from evenvox.engine.text.phonemes import espeak

# By id. Underscores stand for ids that training never used, and for 0, which pads both ends of a segment.
_SYMBOLS = (
    '_;:,.!?__—…"()“” \u0303ʣʥʦʨᵝꭧAI_____O_Q_ST__W_Yᵊabcdef_hijklmnopqrstuvwxyzɑɐɒæ__βɔɕç_ɖðʤə_ɚɛɜ__'
    "ɟ_ɡ______ɥ_ɨɪʝ______ɯɰŋɳɲɴø_ɸθœ__ɹ_ɾɻ_ʁɽʂʃʈʧ_ʊʋ_ʌɣɤ_χʎ___ʒʔ_______ˈˌː___ʰ_ʲ____↓_→↗↘___ᵻ"
)
TOKEN_IDS = {symbol: [number] for number, symbol in enumerate(_SYMBOLS) if symbol != "_"}
PAD = [0]


class Language:
    """An espeak voice, and what to write for each pattern in its output. The first pattern that matches wins."""

    def __init__(self, tag: str, spellings: Mapping[str, str]) -> None:
        self.tag = tag
        self._pattern = re.compile("|".join(f"({pattern})" for pattern in spellings))
        self._spellings = list(spellings.values())

    def phonemes(self, text: str) -> str:
        ipa = espeak().phonemes(text, self.tag)
        spelled = self._pattern.sub(lambda found: self._spellings[(found.lastindex or 0) - 1], ipa)
        return "".join(symbol if symbol in TOKEN_IDS else _plain(symbol) for symbol in spelled)


def _plain(symbol: str) -> str:
    """The known parts of an unknown symbol: the vowel and the tilde of a nasal, say."""
    return "".join(part for part in unicodedata.normalize("NFD", symbol) if part in TOKEN_IDS)


_COMMON = {"aɪ": "I", "aʊ": "W", "eɪ": "A", "ɔɪ": "Y", "oʊ": "O", "əʊ": "Q", "dʒ": "ʤ", "tʃ": "ʧ"}
_ROMANCE = _COMMON | {"dz": "ʣ", "ts": "ʦ"}
_ENGLISH = _COMMON | {
    "ʔˌ?n\u0329": "tᵊn",
    "n\u0329": "ᵊn",
    r"(?<=[^\sˈˌ])əl(?![ˈˌaeiouæɐɑɒɔəɚɛɜɪʊʌᵻ])": "ᵊl",
    "ʲ(?=[oə])": "j",
    r"ɐ(?=\w)|(?<=\w)ɐ": "ə",  # alone, it is the article
    "ɚɹ?": "əɹ",
    "[ʲ\u0303]": "",
    "[xç]": "k",
    "r": "ɹ",
    "ɬ": "l",
    "ɾ": "T",
    "ʔ": "t",
}
AMERICAN = Language("en-us", _ENGLISH | {"ɜːɹ?": "ɜɹ", "ɪə": "iə", "e": "A", "o": "ɔ", "ː": ""})
BRITISH = Language("en-gb", _ENGLISH | {"eə": "ɛː", "iə": "ɪə", "e": "A", "o": "ɔ"})

LANGUAGES = {
    "a": AMERICAN,
    "b": BRITISH,
    "e": Language("es", _ROMANCE),
    "f": Language("fr-fr", _COMMON),
    "h": Language("hi", _COMMON),
    "i": Language("it", _ROMANCE | {"ss": "S"}),
    "p": Language("pt-br", _ROMANCE),
}
"""By the first letter of a voice's name."""
UNSPOKEN = {"j": "Japanese", "z": "Mandarin"}
"""Kokoro learnt these from other phonemizers, whose output espeak's does not resemble."""


def nearest_language(tag: str, own: Language) -> Language:
    """For a region that Kokoro lacks, the voice's `own` accent is preferred."""
    exact = [each for each in LANGUAGES.values() if each.tag == tag]
    related = [each for each in (own, *LANGUAGES.values()) if each.tag.partition("-")[0] == tag.partition("-")[0]]
    if not related:
        tags = ", ".join(each.tag for each in LANGUAGES.values())
        raise SpeechError("invalid_request", f"language must be one of {tags} for Kokoro, not {tag!r}", "language")
    return (exact or related)[0]
