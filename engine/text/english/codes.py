"""Digits that name something instead of counting: phone numbers, codes, versions, rooms and houses."""

import re

from ..rewriting import Match, Rule, followed_by, one_of, preceded_by, rule
from .abbreviations import STREETS
from .numerals import START, cardinal, digits, pairs, spell

_END = r"(?![\w%°]|[.,:/]\d)"
_FREE = r"(?<![\w.$€£¥₹])(?<!\d[,:/-])"


def _groups(code: str) -> str:
    """Character by character, with a breath between groups."""
    words = (", ".join(map(spell, re.findall(r"[^\W_]+", word))) for word in code.split())
    return ",|".join(filter(None, words))


@rule(
    rf"""(?x){_FREE}(?:
        \+\d{{1,3}}(?:[\s.-]?\(\d{{1,4}}\)\s?\d{{0,4}})?(?:[\s.-]?\d{{1,5}}){{1,6}}+
      | (?:1[\s.-])?(?:\(\d{{3}}\)\s?|\d{{3}}[\s.-])\d{{3}}[\s.-]\d{{4}}
      | \(?0\d{{1,4}}\)?[\s-]\d{{3,6}}(?:[\s-]\d{{2,6}}){{0,3}}
      | \d{{4}}(?:\s\d{{4}}){{3}}
      | \d+(?:-\d+){{2,}}
      | \d{{3}}-(?!\d\d00|\d[27]50)\d{{4}} | \d{{5}}-(?!\d000)\d{{4}}
    ){_END}""",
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


_LINKS = r"(?:\s(?:number|code|id|is|was|are|reads|in|with|digits|to|(?:for|on|of)(?:\s[\w']+){1,3}\sis)|:)*\s"
_after_code_cue = preceded_by(
    r"\b(?:(?<!error\s)(?<!status\s)code|pin|otp|o\st\sp|passcode|password|zip|postcode|plate|extension|id|cvv|ssn|isbn|serial|ending"
    rf"|ends\s(?:in|with)|digits|last\sfour|dial|phone|telephone|fax|combination|sku){_LINKS}"
    r"|\b(?:order|account|confirmation|tracking|reference|ticket|invoice|case|policy|card|booking|reservation|claim"
    rf"|member|customer|routing|prescription|badge|your|my|his|her)\snumber{_LINKS}"
)
_after_weak_code_cue = preceded_by(
    rf"\b(?:order|account|confirmation|tracking|reference|ticket|invoice|case|policy|card|booking|claim|call|text|text\s\w+\sto)\s"
)
_after_emergency_cue = preceded_by(
    r"\b(?:call|called|calling|dial\w*|text|ring|phone|contact)\s(?:\w+\s(?:at|on|or)\s)?"
)
_before_plural = followed_by(
    r"\s(?!(?:is|was|has|as|ships|arrives|expires|needs|contains|includes)\b)(?-i:[a-z]+s|people)\b"
)
_after_label = preceded_by(
    r"\b(?:room|suite|apartment|unit|flight|gate|route|highway|interstate|bus|train|platform|box|boeing|rtx|gtx"
    r"|error|status|http|port|form)(?:\s(?:number|code|is))*\s|\byour\sroom,\s|\b(?-i:I|US|[A-Z][a-z]+)-|\bflight\s(?-i:[A-Z][\s-]?[A-Z])\s?"
)
_before_label = followed_by(r"\s(?:error|not\sfound|status|response)\b")
_before_street = followed_by(
    rf"[A-Z]?\s(?-i:(?:[A-Z][\w']*|\d+(?:st|nd|rd|th))\s){{1,3}}{one_of([*STREETS.values(), 'Way', 'Broadway'])}\b"
)


@rule(rf"{_FREE}(?:\d\d?-)?\d{{3,}}(?:[\s-]\d{{2,}})*{_END}", needs=r"\d{3}")
def _code(match: Match) -> str | None:
    number = match[0]
    if number in ("911", "999", "112", "111", "311", "411", "988") and _after_emergency_cue(match):
        return digits(number)
    is_year = len(number) == 4 and number[:2] in ("19", "20") and match.string.endswith("ing in ", 0, match.start())
    if is_year and not re.search(r"(?i)\b(?:card|account|number|visa)", match.string[: match.start()]):
        return None
    if number == "911" and not _before_plural(match):
        return digits(number)
    if _after_code_cue(match) and not (_before_plural(match) and number.endswith("0")):
        return _groups(number)
    is_tagged = _after_number_word(match) and not number.endswith("000")
    if len(number) > 3 and not number.endswith("00") and (is_tagged or _after_weak_code_cue(match)):
        return None if _before_plural(match) and len(number) == 4 and not is_tagged else _groups(number)
    return None


@rule(rf"{START}(?<![$€£,])\d{{3,5}}(?![\d%°]|[.,:/]\d)", needs=r"\d{3}")
def _label(match: Match) -> str | None:
    if (
        (_after_label(match) and not (_before_plural(match) and match[0][-1] == "0"))
        or _before_street(match)
        or _before_label(match)
    ):
        return pairs(match[0])
    return None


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
    is_range = re.fullmatch(r"[\d]+[A-Z]*-\d+[A-Z]+", match[0])
    if not is_range and (has_long_number or len(runs) > 3 or (len(match[0]) > 5 and len(runs) == 3)):
        return _groups(match[0])
    is_word = any(run.isalpha() and len(run) > 3 for run in runs)  # SAVE20
    return (
        _groups(match[0])
        if not is_word and (_after_code_cue(match) or _after_weak_code_cue(match) or _after_number_word(match))
        else None
    )


_after_number_word = preceded_by(r"\bnumber(?:\sis|:)?\s")


@rule(r"(?<![A-Za-z])#\s?(?=\d|[A-Z]+-?\d{3})|(?<=[a-z]\s)#(?=\sis|:)", needs="#")
def _number_sign(match: Match) -> str:
    return "" if _after_number_word(match) else "number "


@rule(r"(?:(?<!\w)(?:[xX•*]{2,}[\s-]?)++|(?<![\w.])\.{3})(\d{4})\b", needs=r"[xX•*.][\s-]?\d{4}")
def _masked_number(match: Match) -> str:
    return ("" if _after_code_cue(match) else "ending in ") + digits(match[1])


RULES: list[Rule] = [
    Rule(r"#(?=\d*[A-Fa-f])[\dA-Fa-f]{6}\b", lambda color: "hash " + spell(color[0]), needs="#"),
    _masked_number,
    _number_sign,
    _phone_number,
    _vanity_number,
    _reference,
    _version,
    _code,
    _label,
]
