"""Whether a full stop belongs to an abbreviation, and whether it also ends the sentence."""

import re

from ..rewriting import one_of, word_set
from .abbreviations import ANYWHERE, BEFORE_NAMES, BEFORE_NUMBERS, CALENDAR, MONTHS, STREET_NAME, STREETS, WITH_STOP
from .books import SCRIPTURE

_UNITS = word_set("ft lb lbs oz min mins hr hrs sec secs mi yd yr yrs mo sq cu pt qt gal al")
_NEVER_LAST = word_set("e.g i.e vs v cf viz approx incl excl esp a.k.a p.s")
_OPENERS = word_set("""
    The A An This That These Those It Its He She They We You I His Her Their Our Your My There Here Then Now But And So
    Yet If When While After Before What Why How Where Who Which Please Do Does Did Is Are Was Were Can Could Would Will
    Should Let Don In On At For To From With As However Also No Not Yes Nobody Everyone Some Many Most All Thank Thanks
    Turn Take Call See Go Come Bring Make
""")
_KNOWN = {*ANYWHERE, *WITH_STOP, *BEFORE_NUMBERS, *_UNITS, *_NEVER_LAST, "mr", "mrs", "dr", "max", "inst"}
_NAMES = {*BEFORE_NAMES, *STREETS, *CALENDAR, *SCRIPTURE}
_NAMES |= {case(month) for month in MONTHS if month not in ("Mar", "May") for case in (str.lower, str.upper)}
_INITIALS = re.compile(r"(?:^|[\d½])(?:[A-Za-z]\.)*[A-Za-z]$|Ph\.D$")
# Older books write "Henry VIII. was king".
_NUMERAL = re.compile("[IVX]{2,}|x{0,2}(?:ii|iii|iv|vii|viii|ix)|x{1,2}v?i").fullmatch
_STREET_NAME = re.compile(STREET_NAME + "$")
_DAYS_AND_ZONES = one_of([*CALENDAR, *CALENDAR.values(), "Eastern", "Central", "Mountain", "Pacific"])
_CONTINUES_TIME = re.compile(rf"{_DAYS_AND_ZONES}\b|[A-Z]{{2,4}}\b|[^A-Z]")
_NUMBER = re.compile(r"[#$]?\d")
_LABEL = re.compile(r"[A-Z]+-?\d|[IVX]{2,}\b")


def is_abbreviation(before: str, word: str) -> bool:
    stem = _stem(word).rpartition("-")[2]
    unit = stem.lower().lstrip("0123456789")
    if stem == "long":
        return "°" in before[-24:]
    if unit == "in":
        return stem[0].isdigit() or before[-2:-1].isdigit()
    return stem in _NAMES or unit in _KNOWN or bool(_INITIALS.search(stem) or _NUMERAL(stem))


def is_likelier_a_word(before: str, word: str) -> bool:
    """For when waiting for the next word is no option: "The answer is no." ends in no abbreviation."""
    if _NUMERAL(_stem(word)) or _stem(word) == "Matt":
        return True
    return _stem(word) in ("no", "art", "fig", "chap", "sect", "gal", "I", "max", "Max") or (
        word == "No." and not before
    )


def ends_sentence(before: str, abbreviation: str, following: str) -> bool:
    stem = _stem(abbreviation).rpartition(".-")[2]
    lower = stem.lower()
    opens = re.split("['’,]", following)[0] in _OPENERS
    if _NUMERAL(stem):
        return True
    if lower in _NEVER_LAST or _NUMBER.match(following):
        return False
    if stem in SCRIPTURE and stem not in BEFORE_NAMES:
        return True
    if stem in STREETS and _STREET_NAME.search(before[-40:]):
        return opens
    if stem.title() in BEFORE_NAMES and stem[0].isupper():
        return False
    if lower.endswith(("a.m", "p.m")):
        return not _CONTINUES_TIME.match(following)
    if lower in BEFORE_NUMBERS and not (len(stem) == 1 and stem.isupper()):
        return not _LABEL.match(following)
    # No name follows a unit or "etc.", so any capital starts a sentence.
    if (
        lower in _UNITS
        or stem in ("etc", "in", "max", "Max")
        or stem[:1].isdigit()
        or (before[-2:-1].isdigit() and stem.islower())
    ):
        return True
    return opens or (stem == "I" and before[-2:-1].islower() and not following.endswith("."))


def _stem(word: str) -> str:
    return word.lstrip("\"'“‘(").removesuffix(".")
