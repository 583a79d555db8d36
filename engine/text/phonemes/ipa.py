"""IPA as dictionaries and other programs write it, rewritten in the conventions of espeak, which the models learnt."""

import re
import unicodedata
from collections.abc import Mapping

VOWELS = "aeiouyæøœɐɑɒɔɘəɚɛɜɝɞɤɨɪɯɵɶʉʊʌʏᵻᵊAIOQWY"
"""With misaki's letters for diphthongs."""
BREAK = "|"
"""Between syllables, where it keeps the t and ʃ of "hotshot" from being taken for one sound."""
LINKING_R = "ʴ"
"""A British r that is said only before a vowel."""


class Respelling:
    """What to write for each pattern, which has no groups. The first that matches wins."""

    def __init__(self, spellings: Mapping[str, str]) -> None:
        self._pattern = re.compile("|".join(f"({pattern})" for pattern in spellings))
        self._spellings = list(spellings.values())

    def __call__(self, ipa: str) -> str:
        return self._pattern.sub(lambda found: self._spellings[(found.lastindex or 0) - 1], ipa)


def _pairs(listed: str) -> dict[str, str]:
    return dict(pair.split("=") for pair in listed.split())


_TYPED = Respelling(
    {
        r"\([rɹ]\)(?!\w)|[ʳʴ](?!\w)": LINKING_R,
        r"[,.;:](?= )": ",",
        "[.·]": BREAK,
        " ?— ?": ", ",
        "‿": " ",
        # Ties, and detail finer than any voice learnt: half length, no release, no syllable, raised, lowered and so on.
        "[/\\[\\]()⁽⁾ˑ\u0361\u035c\u200d\u031a\u032f\u0311\u0306\u0325\u030a\u032c\u031d\u031f\u0320\u0308]": "",
        "['’ʹ]": "ˈ",
        "\u030d": "\u0329",
    }
    | _pairs(",=ˌ :=ː g=ɡ ε=ɛ ǝ=ə ә=ə ʳ=ɹ ʴ=ɹ ʧ=tʃ ʤ=dʒ ʦ=ts ʣ=dz ʨ=tɕ ʥ=dʑ ᵿ=ʊ ɩ=ɪ ɷ=ʊ")
    | _pairs("A=eɪ I=aɪ O=oʊ Q=əʊ W=aʊ Y=ɔɪ T=ɾ S=ss")
)
_NUCLEUS = f"(?:[{VOWELS}]|\\w\u0329)"
_EARLY_STRESS = re.compile(f"([ˈˌ])((?:(?!{_NUCLEUS})[^ ˈˌ])+)(?={_NUCLEUS})")
_SYLLABLE = re.compile(f"[{VOWELS}]+")
_GLIDES = {"i\u032f": "j", "u\u032f": "w"}

NEAREST = _pairs(
    "ʀ=ʁ ʁ=ɹ ɻ=ɹ ɽ=ɾ ɺ=ɾ ʏ=y y=u ø=ɜ œ=ɜ ɶ=a ɞ=ɜ ɘ=ə ɵ=ə ɨ=ɪ ᵻ=ɪ ʉ=u ɯ=u ɤ=ʌ ᵊ=ə ɝ=ɜɹ ˞=ɹ ɫ=l ɭ=l ɬ=l ɮ=l ʎ=lj "
    "ɲ=nj ɳ=n ɴ=n ɱ=m ɕ=ʃ ʂ=ʃ ɧ=ʃ ʑ=ʒ ʐ=ʒ ç=h ʝ=j β=b ɸ=f ʋ=v ɣ=ɡ χ=h ħ=h ɦ=h ʕ=ʔ q=k ɢ=ɡ c=k ɟ=ɡ ʈ=t ɖ=d ɓ=b ɗ=d ʍ=w "
    "ɥ=w ɰ=w ʷ=w ʲ=j ʰ= ʱ= ˠ= ˤ= ᵝ= -= \u032a= \u031e= \u0329= ˥= ˦= ˧= ˨= ˩="
)
"""For a sound that a voice lacks."""

_V, _STRESS = f"[{VOWELS}]", "[ˈˌ]"
_NO_VOWEL = rf"(?![ˈˌ|]*{_V})"
_ENGLISH_SOUNDS = Respelling(
    {
        "(?<=ʔ)n\u0329": "n\u0329",
        "n\u0329": "ᵊn",
        "l\u0329": "ᵊl",
        "m\u0329": "ᵊm",
        "[rɹ]\u0329|ə˞": "ɚ",
        "ɜː?˞|ɝː?": "ɜɹ",
        "\u0303(?=[nmŋ])|ʲ(?=[ˈˌ]?[iɪeɛ])": "",
        f"ʲ{_NO_VOWEL}": "",
        "\u0303": "n",
        "-": BREAK,
        "r|ʀ": "ɹ",
        "aː": "ɑː",
        "[aɑ]i|[aɑʌ]ɪ": "aɪ",
        "[aɑæ]u|[aɑæ]ʊ": "aʊ",
        "[ɔo]i|oɪ": "ɔɪ",
        r"eɪ|ei|eː|e\b": "eɪ",
        "e(?!ə)": "ɛ",
        "oː?(?=[ɹr])": "ɔː",
        "o[uʊː]?": "oʊ",
    }
    | {sound: nearest for sound, nearest in NEAREST.items() if sound not in "ᵻᵊ-"}
    | {"ʏ": "ʊ"}
)
_LONG = {f"(?<={_STRESS})i(?![ːə])": "iː", f"(?<={_STRESS})u(?!ː)|u(?!ː){_NO_VOWEL}": "uː"}
_AMERICAN = Respelling(
    {"əʊ": "oʊ", "a(?![ɪʊ])": "æ", "ɒ|ɑː?": "ɑː", f"ɜː?[ɹʴ]?{_NO_VOWEL}|ɜː?": "ɜː", f"ə[ɹʴ]{_NO_VOWEL}": "ɚ"}
    | {"eə[ɹʴ]?|ɛː[ɹʴ]?|ɛə[ɹʴ]": "ɛɹ", "ɔ(?=[ɹʴ]|\\b)": "ɔː", LINKING_R: "ɹ"}
    | _LONG
)
_BRITISH_VOWELS = Respelling(
    {"oʊ": "əʊ", "æ": "a", "ᵻ": "ɪ", "ɾ": "t", "ʔn\u0329": "tən", "ɚɹ?": "əɹ", "ɜː?": "ɜː", "ɔː|ɔ(?!ɪ)": "ɔː"}
    | {"ɑː|ɑ(?=[ɹʴ]|\\b)": "ɑː", "ɑ": "ɒ", f"ɛ[əː]|ɛ(?=ɹ{_NO_VOWEL})": "eə", f"(?<={_STRESS})ɪə": "iə"}
    | {f"(?<![aeɔ])[ɪi](?=ɹ{_NO_VOWEL})": "iə", f"(?<![aoə])ʊ(?=ɹ{_NO_VOWEL})": "ʊə"}
    | _LONG
)
_BRITISH_R = Respelling({f"ɹ(?= {_STRESS}?{_V})": "ɹ", "ɹ$": LINKING_R, f"ɹ{_NO_VOWEL}": ""})
_HABITS = {
    "de": Respelling({f"[ʁʀ](?={_STRESS}?{_V})": "r", "[ʁʀ]": "ɾ", "ɐ": "ɜ", "ɔ[ʏɪ]": "ɔø", "ʔ|ʰ": ""}
                     | {"n\u0329": "ən", "l\u0329": "əl", "m\u0329": "əm"}),
    "fr": Respelling({"[rʀ]": "ʁ", "ɥ": "y"}),
}  # fmt: skip
_STRESSED_SYLLABLE = {"fr": -1, "tr": -1, "es": -2, "it": -2, "pt": -2, "pl": -2}
_TONAL = ("cmn", "yue", "hak", "vi", "th")


def conventional(ipa: str, tag: str) -> str:
    """Symbols that are no IPA are left for the caller to refuse. The result may hold `BREAK`, `LINKING_R` and ᵊ."""
    language = tag.partition("-")[0]
    ipa = unicodedata.normalize("NFD", " ".join(ipa.split())).replace("c\u0327", "ç")
    for vowel, glide in _GLIDES.items():
        ipa = re.sub(f"{vowel}(?={_V})", glide, ipa)
    ipa = _EARLY_STRESS.sub(rf"{BREAK}\2\1", _TYPED(ipa))
    if language == "en":
        return in_accent(_ENGLISH_SOUNDS(ipa), tag)
    ipa = ipa.replace(LINKING_R, "ɹ")
    return _HABITS[language](ipa) if language in _HABITS else ipa


def in_accent(ipa: str, tag: str) -> str:
    """A voice has heard only its own accent's symbols: no æ if it is British, and no ɒ if it is American."""
    return _AMERICAN(ipa) if is_american(tag) else _BRITISH_R(_BRITISH_VOWELS(ipa))


def is_american(tag: str) -> bool:
    return tag.startswith("en-us")


def stressed(ipa: str, tag: str) -> str:
    """Dictionaries mark no stress on one syllable, or in French. A voice would mumble the word."""
    language = tag.partition("-")[0]
    if language in _TONAL or "ˈ" in ipa or "ˌ" in ipa or "'" in ipa:
        return ipa
    starts = [found.start() for found in _SYLLABLE.finditer(ipa) if found[0] not in ("ə", "ᵊ", "ᵻ", "ɚ")]
    if not starts:
        return ipa
    at = starts[max(_STRESSED_SYLLABLE.get(language, 0), -len(starts))]
    return f"{ipa[:at]}ˈ{ipa[at:]}"


def with_s(phonemes: str, vowel: str) -> str:
    """An English plural or possessive. `vowel` is that of "roses"."""
    last = phonemes[-1:]
    return phonemes + ("s" if last in "ptkfθ" else f"{vowel}z" if last in "szʃʒʧʤ" else "z")


_MANDARIN = Respelling(
    {r"[\dɜ]|(?<=[ptkɕs.])h": "", r"s\.": "ʃ", r"i[.\u032a]": "ə", "onɡ": "ʊŋ", "ɑu": "aʊ", "ər": "ɑɹ", "ʐ": "ɹ"}
    | {"(?<=ɕ)i(?=[ɛɑa])": "", "(?<=ˈ)uo": "ɔ"}
)
_BORROWED = Respelling(
    {"aɪ|ai": "aɪ", "aʊ|au": "aʊ", "[aä]+ː?": "ɑː", "o\u031eɯᵝ": "o", "e(?![iɪ])": "ɛ", "x": "h", '[\\d.^"]': ""}
)


def borrowed(ipa: str, source: str, tag: str) -> str:
    """What espeak made of a foreign passage, in sounds that a voice of the language `tag` is likely to have."""
    ipa = _MANDARIN(ipa) if source == "cmn" else ipa
    if tag.startswith("en"):
        return plain(conventional(_BORROWED(ipa), tag))
    return "".join(NEAREST.get(symbol, symbol) for symbol in ipa.replace("ä", "a"))


def plain(ipa: str) -> str:
    """`conventional`'s output, with only what espeak would write."""
    return ipa.replace(LINKING_R, "").replace("ᵊ", "ə").replace(BREAK, "")
