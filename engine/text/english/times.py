"""Clock times and durations."""

import re
from itertools import pairwise

from ..rewriting import Match, Rule, followed_by, one_of, preceded_by, rule, table
from .abbreviations import stop
from .numerals import START, cardinal, decimal, spell, two_digits

_MERIDIEM = r"(?i:([ap])(?:\.\s?m\b\.?|m\b))"

_before_oclock = followed_by(r"\s(?:o'clock|noon|midnight)")
_after_clock_cue = preceded_by(r"\b(?:at|until|by|since)\s")
_after_duration_cue = preceded_by(r"\b(?:duration|length|lasts|lasted|pace|runtime)(?:\sof|\sis|:)?\s")
_before_duration_cue = followed_by(r"\s(?:left(?:\s(?:on|in)\b|[.,!?]|$)|remaining|long\b|per\s)")
_after_ratio_cue = preceded_by(r"\b(?:ratio|scale|odds)\s(?:\w+\s)?")
_before_ratio_cue = followed_by(r"\s(?:ratio|scale|odds)\b")


def _count(number: str, noun: str) -> str:
    return f"{decimal(number)} {noun}{'' if float(number) == 1 else 's'}"


def _duration(parts: list[tuple[str, str]]) -> str:
    return " ".join(_count(number, noun) for number, noun in parts if float(number)) or "zero seconds"


def _hour_and_minute(hour: str, minute: str | None) -> str:
    return cardinal(hour) if minute in (None, "00") else f"{cardinal(hour)} {two_digits(minute or '')}"


@rule(rf"{START}(?<!:)(\d\d?)(?:[:.]([0-5]\d)(?::([0-5]\d))?)?\s?{_MERIDIEM}", needs=r"\d\s?[apAP]")
def _twelve_hour(match: Match) -> str:
    hour, minute, second, half = match.groups()
    seconds = f" and {_count(second, 'second')}" if second and int(second) else ""
    return f"{_hour_and_minute(hour, minute)}{seconds}|{spell(half + 'm')}{stop(match)}"


@rule(rf"{START}(?<!\d:)(\d\d?):([0-5]\d):([0-5]\d(?:\.\d+)?)(Z)?(?![\d:])", needs=r":\d\d:")
def _with_seconds(match: Match) -> str:
    hour, minute, second, zone = match.groups()
    if zone or _after_clock_cue(match):
        clock = _hour_and_minute(hour, minute) + (" hundred" if minute == "00" else "")
        return clock + (f" and {_count(second, 'second')}" if float(second) else "") + (" UTC" if zone else "")
    return _duration([(hour, "hour"), (minute, "minute"), (second, "second")])


@rule(rf"{START}(?<!\d:)(\d\d?):([0-5]\d)(?!\d|:\d)", needs=r":\d")
def _clock(match: Match) -> str | None:
    hour, minute = match.groups()
    if _after_ratio_cue(match) or _before_ratio_cue(match):
        return None
    if _before_duration_cue(match) or _after_duration_cue(match):
        return _duration([(hour, "minute"), (minute, "second")])
    if minute != "00" or _before_oclock(match):
        return _hour_and_minute(hour, minute)
    if int(hour) in (0, 24):
        return "midnight"
    return cardinal(hour) + (" o'clock" if int(hour) <= 12 else " hundred")


_SPANS = table("""
    y/yr/yrs=year, mo/mos=month, w/wk/wks=week, d=day, h/hr/hrs=hour, m/min/mins=minute, s/sec/secs=second
    ms=millisecond
""")
_LONGEST_FIRST = list(dict.fromkeys(_SPANS.values()))
_SPAN = rf"(\d{{1,4}}(?:\.\d+)?)({one_of(_SPANS)})"


@rule(rf"(?<![\w.$£€]){_SPAN}(?: ?{_SPAN}){{1,6}}\b", needs=r"\d[a-z]{1,4} ?\d")
def _compact_duration(match: Match) -> str | None:
    """1h30m or 3d 4h. Each unit must be the next smaller or the one after, which a code's rarely are."""
    groups = [[(count, _SPANS[unit]) for count, unit in re.findall(_SPAN, word)] for word in match[0].split(" ")]
    ranks = [_LONGEST_FIRST.index(noun) for group in groups for _, noun in group]
    if not all(0 < smaller - larger < 3 for larger, smaller in pairwise(ranks)):
        return None
    return "|".join(" ".join(_count(re.sub(r"^0(?=\d)", "", n), noun) for n, noun in group) for group in groups)


_TIME = r"\d\d?(?:[:.]\d\d)?"


@rule(
    rf"{START}({_TIME}(?:\s?(?i:[ap]\.?m\.?))?)(\s?)[-–—](\s?)(?=\d\d?:\d\d|{_TIME}\s?(?i:[ap]\.?m\b))", needs="[-–—]"
)
def _range(match: Match) -> str:
    return f"{match[1]}{match[2] or ' '}to{match[3] or ' '}"


DURATIONS: list[Rule] = [_compact_duration]
RULES: list[Rule] = [_range, _twelve_hour, _with_seconds, _clock]
