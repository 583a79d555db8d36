"""Digits that name something instead of counting: phone numbers, codes, versions, rooms and houses."""

import re

from ..rewriting import Match, Rule, followed_by, one_of, preceded_by, rule, word_set
from .abbreviations import STREETS
from .numerals import END, START, cardinal, digits, pairs, spell

_FREE = r"(?<![\w.$€£¥₹])(?<!\d[,:/-])"


def _groups(code: str) -> str:
    """Character by character, with a breath between groups."""
    words = (", ".join(map(spell, re.findall(r"[^\W_]+", word))) for word in code.split())
    return ",|".join(filter(None, words))


@rule(
    rf"""(?x){_FREE}(?:
        \+\d{{1,3}}(?:[\s.-]?\(\d{{1,4}}\)\s?\d{{0,4}})?(?:[\s.-]?\d{{1,5}}){{1,6}}+
      | (?:1[\s.-])?(?:\(\d{{3}}\)\s?|\d{{3}}[\s.-])\d{{3}}[\s.-]\d{{4}}(?!-\d)
      | \(?0\d{{1,4}}\)?[\s-]\d{{3,6}}(?:[\s-]\d{{2,6}}){{0,3}}
      | \d{{4}}(?:\s\d{{4}}){{3}}
      | \d+(?:-\d+){{2,}}
      | \d{{3}}-(?!\d\d00|\d[27]50)\d{{4}} | \d{{5}}-(?!\d000)\d{{4}}
    ){END}""",
    needs=r"\d[\s.)-]+\d|\+\d",
)
def _phone_number(match: Match) -> str | None:
    if match[0][0] != "+":
        return _groups(match[0])
    is_phone = len(re.findall(r"\d", match[0])) >= 8
    return "plus " + _groups(match[0]) if is_phone else None


@rule(r"\b1-(8\d\d)-(?=[A-Za-z\d-]*[A-Za-z])", needs="1-8")
def _vanity_number(match: Match) -> str:
    return f"one, {pairs(match[1]) if match[1] == '800' else digits(match[1])}, "


_CODES = word_set("""
    pin otp passcode password zip postcode plate extension id cvv ssn isbn serial ending digits dial phone telephone fax
    combination sku
""")
# These name a code when "number" follows, or when the digits look like one.
_NUMBERED = word_set("""
    order account confirmation tracking reference ticket invoice case policy card booking reservation claim member
    customer routing prescription badge
""")
_LABELLED = word_set("""
    room suite apartment unit flight gate route highway interstate bus train platform box boeing rtx gtx error status
    http port form
""")
_LINKS = r"(?:\s(?:number|code|id|is|was|are|reads|in|with|digits|to|(?:for|on|of)(?:\s[\w']+){1,3}\sis)|:)*\s"

_after_code_cue = preceded_by(
    rf"\b(?:{one_of(_CODES)}|(?<!error\s)(?<!status\s)code|o\st\sp|ends\s(?:in|with)|last\sfour"
    rf"|(?:{one_of(_NUMBERED)}|your|my|his|her)\snumber){_LINKS}"
)
_after_weak_code_cue = preceded_by(rf"\b(?:{one_of(_NUMBERED)}|call|text|text\s\w+\sto)\s")
_after_number_word = preceded_by(r"\bnumber(?:\sis|:)?\s")
_after_period_ending = preceded_by(r"\b(?:year|quarter|period|season|term|decade|war)s?,?\send(?:ing|s)\sin\s")
_after_emergency_cue = preceded_by(
    r"\b(?:call|called|calling|dial\w*|text|ring|phone|contact)\s(?:\w+\s(?:at|on|or)\s)?"
)
_before_plural = followed_by(
    r"\s(?!(?:is|was|has|as|ships|arrives|expires|needs|contains|includes)\b)(?-i:[a-z]+s|people)\b"
)
_after_label = preceded_by(
    rf"\b(?:{one_of(_LABELLED)}(?:\s(?:number|code|is))*\s|your\sroom,\s"
    r"|(?-i:I|US|[A-Z][a-z]+)-|flight\s(?-i:[A-Z][\s-]?[A-Z])\s?)"
)
_before_label = followed_by(r"\s(?:error|not\sfound|status|response)\b")
_before_street = followed_by(
    rf"[A-Z]?\s(?-i:(?:[A-Z][\w']*|\d+(?:st|nd|rd|th))\s){{1,3}}{one_of([*STREETS.values(), 'Way', 'Broadway'])}\b"
)


@rule(rf"{_FREE}(?:\d\d?-)?\d{{3,}}(?:[\s-]\d{{2,}})*{END}", needs=r"\d{3}")
def _code(match: Match) -> str | None:
    number = match[0]
    if number in ("911", "999", "112", "111", "311", "411", "988") and _after_emergency_cue(match):
        return digits(number)
    if _after_period_ending(match) or (len(number) < 5 and _before_plural(match) and not _after_number_word(match)):
        return None
    looks_like_code = len(number) > 3 and not number.endswith("00")
    if number == "911" or _after_code_cue(match) or (looks_like_code and _has_weak_cue(match)):
        return _groups(number)
    return None


def _has_weak_cue(match: Match) -> bool:
    return _after_weak_code_cue(match) or _after_number_word(match)


@rule(rf"{START}(?<![$€£,])\d{{3,5}}(?![\d%°]|[.,:/]\d)", needs=r"\d{3}")
def _label(match: Match) -> str | None:
    is_quantity = match[0].endswith("0") and _before_plural(match)
    is_label = (_after_label(match) and not is_quantity) or _before_street(match) or _before_label(match)
    return pairs(match[0]) if is_label else None


_after_version_cue = preceded_by(
    r"\b(?:version|release|python|ios|ipados|macos|android|ubuntu|node|java|php|ruby|cuda|firmware|section|chapter)\s"
)


@rule(rf"{START}([vV])?(\d+(?:\.(?:\d+|x\b))*)(?![\d%])", needs=r"\d\.[\dx]|[vV]\d")
def _version(match: Match) -> str | None:
    parts = match[2].split(".")
    if match[1] == "V" and len(parts) == 1:
        return None  # a V8 engine
    if not (match[1] or len(parts) > 2 or parts[-1] == "x" or (len(parts) == 2 and _after_version_cue(match))):
        return None
    spoken = " point ".join(
        part if part == "x" else digits(part) if part[0] == "0" else cardinal(part) for part in parts
    )
    return ("version " if match[1] and not _after_version_cue(match) else "") + spoken


@rule(r"(?<![\w$-])(?=[A-Z-]*\d)(?=[\d-]*[A-Z])[A-Z\d]+(?:-[A-Z\d]+)*(?![\w-]|[.,:]\d)", needs=r"[A-Z]-?\d|\d-?[A-Z]")
def _reference(match: Match) -> str | None:
    """A booking reference or tracking number, as opposed to a name like MP3, COVID-19 or 256GB."""
    runs = re.findall(r"\d+|[A-Z]+", match[0])
    has_long_number = runs[0].isalpha() and any(run.isdigit() and len(run) > 4 for run in runs)
    is_range = re.fullmatch(r"\d+[A-Z]*-\d+[A-Z]+", match[0])
    if not is_range and (has_long_number or len(runs) > 3 or (len(match[0]) > 5 and len(runs) == 3)):
        return _groups(match[0])
    is_word = any(run.isalpha() and len(run) > 3 for run in runs)  # SAVE20
    return _groups(match[0]) if not is_word and (_after_code_cue(match) or _has_weak_cue(match)) else None


@rule(r"(?<![\w$.#-])(?=[A-Z\d]*[a-z])(?:[A-Za-z]{0,3}\d++){2,}+[A-Za-z]{0,3}(?![\w-]|[.,:]\d)", needs=r"\d[A-Za-z]+\d")
def _mixed_case_code(match: Match) -> str | None:
    """Without a cue, 1h30m is a duration."""
    is_hash = re.fullmatch(r"[\da-f]{7,}", match[0])
    return spell(match[0]) if is_hash or _after_code_cue(match) else None


@rule(r"(?<![A-Za-z])#\s?(?=\d|[A-Z]+-?\d{3})|(?<=[a-z]\s)#(?=\sis|:)", needs="#")
def _number_sign(match: Match) -> str:
    return "" if _after_number_word(match) else "number "


@rule(r"(?:(?<!\w)(?:[xX•*]{2,}[\s-]?)++|(?<![\w.])\.{3})(\d{4})\b", needs=r"[xX•*.][\s-]?\d{4}")
def _masked_number(match: Match) -> str:
    return ("" if _after_code_cue(match) else "ending in ") + digits(match[1])


@rule(r"(?i)\bS(\d\d?)\s?E(\d{1,3})\b", needs=r"[Ss]\d")
def _episode(match: Match) -> str | None:
    return None if _after_code_cue(match) else f"season {cardinal(match[1])}|episode {cardinal(match[2])}"


RULES: list[Rule] = [
    _episode,
    Rule(r"#(?=\d*[A-Fa-f])[\dA-Fa-f]{6}\b", lambda color: "hash " + spell(color[0]), needs="#"),
    Rule(r"(?<=\s)\*(\d{2,3})\b", lambda code: "star " + digits(code[1]), needs=r"\*"),
    Rule(
        r"\b[A-Z]{1,2}\d[A-Z\d]?\s\d[ABD-HJLNP-UW-Z]{2}\b(?<![GT]B)",
        lambda postcode: _groups(postcode[0]),
        needs=r"\s\d[A-Z]{2}",
    ),
    _masked_number,
    _number_sign,
    _phone_number,
    _vanity_number,
    _reference,
    _mixed_case_code,
    _version,
    _code,
    _label,
]
