"""Dates, years and decades."""

from functools import partial

from ..rewriting import Match, Rule, followed_by, one_of, preceded_by, rule
from .abbreviations import MONTHS, WEEKDAYS, stop
from .numerals import END, START, cardinal, ordinal, pairs, plural, spell, two_digits, year

_MONTH_NAMES = list(dict.fromkeys(MONTHS.values()))
_MONTH = one_of(_MONTH_NAMES)
_DAY = r"(?:[12]\d|3[01]|0?[1-9])"
_SUFFIX = r"(?:st|nd|rd|th)?"
_YEAR = r"(?:1\d|20)\d\d"

_after_the = preceded_by(r"\bthe\s")
_after_date_cue = preceded_by(
    rf"\b(?:on|due|until|till|since|dated?|expires?|starting|deadline|arriv(?:es?|ing)|ships?|deliver(?:ed|y)|ends|starts|renews|{one_of(WEEKDAYS.values())})(?:\sis|\sby|[:,])?\s"
    r"|\b(?:(?:appointment|birthday|anniversary|reservation|meeting|visit|party|wedding|flight|exam|interview)\s(?:is|was)|(?:re)?scheduled\sfor)\s"
)
_after_expiry = preceded_by(r"\bexpir\w+(?:\sdate)?(?:\sis|:)?\s")
_after_duration_cue = preceded_by(r"\b(?:for|in|after|every|within|wait|takes?|took|of|is|about|to)\s|\d[a-z]\s")
_after_preposition = preceded_by(r"\b(?:by|is|for|from|to|through|before|after|of|and|the)\s")
_before_portion = followed_by(
    r"\s(?:of|cups?|inch|miles?|acres?|tanks?|tsp|tbsp|hours?|days?|an?|off|price|done|over)\b"
)


def _date(month: str, day: str, year_digits: str | None, *, day_first: bool) -> str | None:
    if int(month) > 12:
        month, day = day, month
    if not (1 <= int(month) <= 12 and 1 <= int(day) <= 31):
        return None
    name = _MONTH_NAMES[int(month) - 1]
    spoken = f"the {ordinal(day)} of {name}" if day_first else f"{name} {ordinal(day)}"
    return f"{spoken}, {year(year_digits)}" if year_digits else spoken


def _iso(match: Match, *, day_first: bool) -> str | None:
    spoken = _date(match[3], match[4], match[1], day_first=day_first)
    return spoken and spoken + (" at " if match[5] else "")


def _numeric(match: Match, *, day_first: bool) -> str | None:
    first, separator, second, year_digits = match.groups()
    if separator != "/" and len(year_digits) == 2:
        return None  # a version or a sort code
    month, day = (second, first) if day_first or separator == "." else (first, second)
    return _date(month, day, year_digits, day_first=day_first)


def _hyphenated(match: Match) -> str:
    return f"the {ordinal(match[1])} of {MONTHS[match[2]]}, {year(match[3])}"


def _without_year(match: Match, *, day_first: bool) -> str | None:
    first, second = match.groups()
    # Nobody divides by 23, but "by 3/4" is more often a fraction.
    is_odd_fraction = int(first) <= 12 < int(second) and second not in ("16", "20", "32", "50", "64")
    is_date = first[0] == "0" or _after_date_cue(match) or (is_odd_fraction and _after_preposition(match))
    if not is_date or _before_portion(match):
        return None
    if len(second) == 4 or int(second) > 31 or (_after_expiry(match) and int(second) > 23):
        return f"{_MONTH_NAMES[int(first) - 1]} {year(second)}" if 1 <= int(first) <= 12 else None
    return _date(*((second, first) if day_first else (first, second)), None, day_first=day_first)


_ANY_CASE = {name.lower(): month for short, month in MONTHS.items() for name in (short, month)}
_after_day = preceded_by(rf"(?<![\w.,:$]){_DAY}{_SUFFIX}(?:\sof\s|\s)")
_before_day = followed_by(rf"\s{_DAY}{_SUFFIX}{END}")
_after_cue_and_day = preceded_by(
    rf"\b(?:on|due:?|until|since|dated)\s(?:the\s)?(?:{_DAY}{_SUFFIX}\s(?:of\s)?)?|\d(?:st|nd|rd|th)\sof\s"
)
_before_rest_of_date = followed_by(rf"(?:\s{_DAY})?,?\s{_YEAR}\b|\s{_DAY}(?:st|nd|rd|th)\b")
_before_verb = followed_by(r"\s(?:be|have|not|also|still|well)\b")


@rule(
    rf"(?<![\w./-])(?![A-Z][a-z])((?i:{one_of(_ANY_CASE)}))\b(?:(?<!may)(?<!\w{{5}})\.(?!\w))?",
    needs=one_of(case(name[:3]) for name in _MONTH_NAMES for case in (str.lower, str.upper)),
)
def _month_in_other_case(match: Match) -> str | None:
    """In lower case or capitals, a month is known by the day beside it."""
    name = match[1].lower()
    if not (_after_day(match) or _before_day(match)):
        return None
    if name in ("may", "mar", "march", "august") and (
        _before_verb(match) or not (_after_cue_and_day(match) or _before_rest_of_date(match))
    ):
        return None
    return _ANY_CASE[name] + stop(match)


@rule(
    rf"\b({_MONTH})\s({_DAY}){_SUFFIX}(?:\s?([-–&]|to|and|or|through)\s?({_DAY}){_SUFFIX})?{END}(?!\s?[ap]\.?m\b)",
    needs=_MONTH,
)
def _month_day(match: Match) -> str | None:
    if _after_in(match) and _before_counted(match):
        return None  # "in May 30 people left"
    spoken = f"{match[1]}|{ordinal(match[2])}"
    link = {"-": "to", "–": "to", "&": "and"}.get(match[3], match[3])
    return f"{spoken}|{link}|{ordinal(match[4])}" if link else spoken


@rule(
    rf"{START}(?<!:)(?:({_DAY}){_SUFFIX}[-–])?({_DAY}){_SUFFIX}[\s-](?:of\s)?({_MONTH})\b(?!\s{_DAY}\b)", needs=_MONTH
)
def _day_month(match: Match) -> str:
    article = "" if _after_the(match) else "the "
    start = f"{ordinal(match[1])} to the " if match[1] else ""
    return f"{article}{start}{ordinal(match[2])}{'|of' if ' of ' in match[0] else ' of'}|{match[3]}"


_after_calendar_date = preceded_by(rf"\b{_MONTH}(?:\s[a-z\s-]*(?:st|nd|rd|th))?,?\s")
_after_year_cue = preceded_by(
    r"\b(?:in|since|until|till|by|from|before|after|during|circa|year|of|between|born|died|established|early|late|mid"
    r"|spring|summer|autumn|fall|winter|copyright|ad)[\s-]|[(©]\s?|(?:teen|twenty)\s[\w\s-]+\s(?:and|to|or)\s"
)
_after_year_word = preceded_by(r"\b(?:the|that)\syear\s(?:was\s|is\s)?|\byear:\s")
_after_division = preceded_by(r"\bdivided\sby\s")
_before_division = followed_by(r"\sdivided\sby\s\d")
_after_in = preceded_by(r"\b(?:in|by)\s")
_after_determiner = preceded_by(r"\b(?:the|an?|his|her|its|their|my|your|our)\s")
_before_counted = followed_by(
    r"\s(?:(?:more|other|new)\s)?(?!(?:is|was|has|as|his|its|this|does|plus|across|us|thanks|marks|seems)\b)"
    r"(?-i:[a-z]+(?<![su])s|people|men|women|children|feet|percent)\b"
)


@rule(rf"{START}([12]\d{{3}})(?:(\s?[-–/]\s?)({_YEAR}|\d\d))?{END}", needs=r"\d{4}")
def _year(match: Match) -> str | None:
    """Four digits are a year unless they count something."""
    is_recent = match[1] >= "1900"
    if _after_division(match) or _before_division(match):
        is_year = False
    elif _after_calendar_date(match) or _after_year_word(match):
        is_year = True
    elif match[1] >= "2100":
        is_year = _after_in(match) and not _before_counted(match)
    elif _before_counted(match):
        is_year = is_recent and match[1] != "2000" and (_after_determiner(match) or _after_year_cue(match))
    else:
        is_year = is_recent or bool(match[3]) or _after_year_cue(match) or _after_determiner(match)
    if not is_year:
        return None
    return f"{year(match[1])}|to|{year(match[3])}" if match[3] else year(match[1])


@rule(
    rf"(?<![\w.])'?({_YEAR}|\d0)'?s\b(?:(?:\s?[-–]\s?|\sto\s)'?((?:1\d|20)?\d0)'?s\b)?|(?<!\w)'(\d\d)\b(?!')",
    needs=r"0'?s|'\d",
)
def _decade(match: Match) -> str | None:
    if match[3]:
        return two_digits(match[3])
    if match[1][-1] != "0" or (match[0][0] != "'" and len(match[1]) == 2 and _after_duration_cue(match)):
        return None
    return "|to|".join(plural(year(decade)) for decade in match.group(1, 2) if decade)


@rule(rf"{START}(\d{{1,4}})\s?(BCE?|AD|CE|B\sC(?:\sE)?|A-D)\b", needs=r"[BAC][\s-]?[CDE]")
def _era(match: Match) -> str:
    number = pairs(match[1]) if len(match[1]) == 4 else cardinal(match[1])
    return f"{number}|{spell(match[2])}"


def rules(*, day_first: bool) -> list[Rule]:
    return [
        Rule(
            rf"{START}(\d{{4}})([-/.])(\d\d?)\2(\d\d?)(?:(T)(?=\d)|(?![\w-]))",
            partial(_iso, day_first=day_first),
            needs=r"\d{4}[-/.]",
        ),
        Rule(
            rf"{START}(?<![-/])(\d\d?)([-/.])(\d\d?)\2({_YEAR}|\d\d){END}",
            partial(_numeric, day_first=day_first),
            needs=r"[-/.]\d+[-/.]",
        ),
        Rule(rf"{START}(?<!/)(\d\d?)/({_YEAR}|\d\d?){END}", partial(_without_year, day_first=day_first), needs="/"),
        Rule(rf"{START}({_DAY})-({one_of(MONTHS)})-({_YEAR}|\d\d){END}", _hyphenated, needs=r"\d-[A-Z]"),
        _month_in_other_case,
        _day_month,
        _month_day,
        _era,
        _decade,
    ]


YEARS: list[Rule] = [_year]
