"""Acronyms: which are spelled, which are said as words, and their plurals and possessives."""

import re

from ..rewriting import Match, followed_by, preceded_by, rule, table, word_set
from .numerals import spell

# These look pronounceable, but espeak spells them unaided.
_LEFT_ALONE = word_set("""
    AI API ATM CEO CFO CIA CPU CTO DNA DIY EU FAQ FBI FDA FYI GPU IBM ID IP IRS OK RNA SUV UI UK UN URL USA USB UTC VIP
    ASAP EST EDT USD EUR CAD AUD JPY CNY INR NBA NYC UCLA NAACP ADHD ESPN ISBN USSR USDA OECD IETF UEFI UUID
""")
# espeak would say these as words.
_SPELLED = word_set("""
    ETA ET UA UPS ER EV IOU POV AKA TBA DOB EOD ROI ICU EPA IPO SEO UAE OTP APR ADA SI IV YMCA YWCA ACLU AARP AEST ASPCA
    USPS USGS USAF ISDN ADSL UCSF UCSD UNLV USMC USCIS ASME ASTM AICPA EEOC
""")
# And it would spell these.
_WORDS = word_set("ZIP PIN RAM ROM SIM LAN WAN VIN DOM DOS ICE ARM MAC PAC NAT RAG GIF SAM POP")
# Said as words, though `_SYLLABLES` doubts it.
_ODD_WORDS = word_set("""
    JPEG MPEG JSON HVAC CPAP VLAN WLAN DRAM SRAM VRAM SDRAM NVRAM SCSI NOAA HIPAA TOEFL YAML TOML ASCII UEFA NSAID
    CSPAN LIDAR SAAS NGINX XBOX IMAP DMARC DKIM CNAME MCAT LSAT GMAT QGIS AARON ISAAC LLOYD SEOUL SINGH MARX CIAO YACHT
    MIDST BURNT BOOED ARGH
""")
_SAID = table("""
    IEEE=I triple E, NCAA=N C double A, AAA=triple A, WWI=World War one, WWII=World War two, FEMA=Feema, REIT=reet
    UNESCO=Yunesco, OAUTH=oh auth, ONNX=onyx, IELTS=eye elts
""")

_ONSET = (
    "[bcfgp][lr]|[dtw]r|[cpstwgkr]h|[cpst]hr|s[cklmnpqtw]|s[cpt]r|spl|sch|sph|[dt]w|[gk]n|k[lr]|[pt]s|cz|zh|kw|[^aeiou]"
)
_VOWEL = "eau|ueue|eye|you|iou|[aeo]y|a[iou]|e[aeiou]|i[aeou]|o[aeiou]|u[aeioy]|[aeiouy]"
_CODA = (
    "(?:[lrw]?(?:[cstpk]h|tch|[bcdfgklmnptvz])|[lrwxh]|n(?:[cdgktxz]|[ct]h)|m[bnp]|s[chkmpt]?|[cfpx]t|ck|gh?t?|gn|bt"
    "|[fdpx]th|rld|[lr]st|ltz|tz|dg|hn|mpt|mph|bb|dd|ff|gg|ll|mm|nn|pp|rr|ss|tt|zz|q)s?"
)
_SYLLABLES = re.compile(f"(?:(?:{_ONSET})?(?:{_VOWEL})(?:{_CODA}|(?![aeiou])|(?<=[yu])))+", re.IGNORECASE).fullmatch
# Longer ones are nearly always words or names, however odd: SCHMIDT, RHYTHM.
_LONGEST_SPELLED = 5
_DRAWN_OUT = re.compile(r"(.)\1\1|HH$").search  # NOOO, AHHH
_VOWEL_LETTER = re.compile("[AEIOUY]").search

after_article = preceded_by(r"\b(?:the|an?)\s")
_before_ampersand = followed_by("&")
_after_day = preceded_by(r"(?<![\d.])\d\d?[\s-]")
_before_day = followed_by(r"\.?\s\d+\b(?!\.\d|%)")
_after_it_cue = preceded_by(r"\b(?:our|your|their|his|my|contact|(?:works?|worked|working|job|career)\sin)\s")
_before_it_noun = followed_by(
    r"\s(?:support|help\s?desk|department|team|staff|manager|admin\w*|services?|systems?|security|infrastructure"
    r"|industry|sector|professionals?|company|ticket|policy|budget)\b"
)
_before_number = followed_by(r"-\d")


def is_pronounceable(word: str) -> bool:
    if word in _LEFT_ALONE or word in _SPELLED or word in _SAID or not _VOWEL_LETTER(word):
        return False
    is_doubtful = 3 < len(word) <= _LONGEST_SPELLED and "'" not in word and word not in _ODD_WORDS
    return not is_doubtful or bool(_SYLLABLES(word) or _DRAWN_OUT(word))


def _is_spelled(match: Match) -> bool:
    """Where espeak would not do so. It does spell a run of consonants, as in HTML and HDMI."""
    word = match[1]
    if word == "APR" and (_after_day(match) or _before_day(match)):
        return False
    if word in _SPELLED or (len(word) < 5 and _before_ampersand(match)):
        return True
    if word == "IT" and (_after_it_cue(match) or _before_it_noun(match)):
        return True
    if word in ("WHO", "US", "IT"):
        return after_article(match)
    is_left = word in _LEFT_ALONE or not _VOWEL_LETTER(word[:-1]) or _before_number(match)
    return not is_left and not is_pronounceable(word)


@rule(r"\b([A-Z]{2,}|PhD)('?s|(?<=S)es)?\b", needs="[A-Z]{2}|PhD")
def read(match: Match) -> str | None:
    """espeak often drops the s after capitals, though never after a single one."""
    word, ending = match[1], match[2] or ""
    if word in _SAID:
        return _SAID[word] + (ending and "'s")
    if word in _WORDS:
        return word.lower() + ending
    if not ending:
        return spell(word) if _is_spelled(match) else None
    if len(word) > 3 and is_pronounceable(word):
        return word.title() + ending
    if word in ("DO", "NO", "IF"):
        return word.lower() + "'s"
    return (spell(word) + "'s").replace("I's", "eyes")  # the pronoun would lose its stress
