"""Text to the phonemes that Kokoro was trained on, which are IPA with one letter for each diphthong and affricate."""

import unicodedata
from collections.abc import Mapping

from evenvox.engine.errors import SpeechError
from evenvox.engine.text.languages import find_language
from evenvox.engine.text.phonemes import Alphabet, espeak
from evenvox.engine.text.phonemes.ipa import Respelling

# By id. Underscores stand for ids that training never used, and for 0, which pads both ends of a segment.
_SYMBOLS = (
    '_;:,.!?__—…"()“” \u0303ʣʥʦʨᵝꭧAI_____O_Q_ST__W_Yᵊabcdef_hijklmnopqrstuvwxyzɑɐɒæ__βɔɕç_ɖðʤə_ɚɛɜ__'
    "ɟ_ɡ______ɥ_ɨɪʝ______ɯɰŋɳɲɴø_ɸθœ__ɹ_ɾɻ_ʁɽʂʃʈʧ_ʊʋ_ʌɣɤ_χʎ___ʒʔ_______ˈˌː___ʰ_ʲ____↓_→↗↘___ᵻ"
)
TOKEN_IDS = {symbol: [number] for number, symbol in enumerate(_SYMBOLS) if symbol != "_"}
PAD = [0]


class Language:
    """An espeak voice, and how to respell its output. That has some `quirks`, which a caller's own IPA lacks."""

    def __init__(self, tag: str, spellings: Mapping[str, str], quirks: Mapping[str, str] | None = None) -> None:
        self.tag = tag
        self._respell = Respelling({**(quirks or {}), **spellings})
        self.alphabet = Alphabet(tag, TOKEN_IDS, self.from_espeak, Respelling(spellings))

    def phonemes(self, text: str) -> str:
        """espeak's own."""
        return self.from_espeak(espeak().phonemes(text, self.tag))

    def from_espeak(self, ipa: str) -> str:
        return "".join(symbol if symbol in TOKEN_IDS else _plain(symbol) for symbol in self._respell(ipa))


def _plain(symbol: str) -> str:
    """The known parts of an unknown symbol: the vowel and the tilde of a nasal, say."""
    return "".join(part for part in unicodedata.normalize("NFD", symbol) if part in TOKEN_IDS)


_COMMON = {"aɪ": "I", "aʊ": "W", "eɪ": "A", "ɔɪ": "Y", "oʊ": "O", "əʊ": "Q", "dʒ": "ʤ", "tʃ": "ʧ"}
_ROMANCE = _COMMON | {"dz": "ʣ", "ts": "ʦ"}
_ENGLISH = _COMMON | {"ʔˌ?n\u0329": "tᵊn", "ɚɹ?": "əɹ", "[xç]": "k", "ɾ": "T", "ʔ": "t"}
_ENGLISH_QUIRKS = {
    "n\u0329": "ᵊn",
    r"(?<=[^\sˈˌ])əl(?![ˈˌaeiouæɐɑɒɔəɚɛɜɪʊʌᵻ])": "ᵊl",
    "ʲ(?=[oə])": "j",
    r"ɐ(?=\w)|(?<=\w)ɐ": "ə",  # alone, it is the article
    "[ʲ\u0303]": "",
    "r": "ɹ",
    "ɬ": "l",
    "e(?![ɪə])": "A",
    "o(?!ʊ)": "ɔ",
}
AMERICAN = Language("en-us", _ENGLISH | {"ɜːɹ?": "ɜɹ", "ɪə": "iə", "ː": ""}, _ENGLISH_QUIRKS)
BRITISH = Language("en-gb", _ENGLISH | {"eə": "ɛː", "iə": "ɪə"}, _ENGLISH_QUIRKS)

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


def nearest_language(tag: str, own: Language) -> Language:
    """For a region that Kokoro lacks, the voice's `own` accent is preferred."""
    code = find_language(tag).code
    exact = [each for each in LANGUAGES.values() if each.tag == tag]
    related = [each for each in (own, *LANGUAGES.values()) if find_language(each.tag).code == code]
    if not related:
        tags = ", ".join(each.tag for each in LANGUAGES.values())
        raise SpeechError("invalid_request", f"language must be one of {tags} for Kokoro, not {tag!r}", "language")
    return (exact or related)[0]
