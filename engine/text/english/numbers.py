"""Numbers in general: ranges, signs, fractions, ordinals, and digits inside names."""

import re
import unicodedata

from ..rewriting import Match, Rule, followed_by, preceded_by, rule, table
from .abbreviations import stop
from .numerals import NUMBER, START, cardinal, decimal, digits, join_letters, ordinal, pairs, plural, spell
from .units import UNIT, unit_name

_IDIOMS = {
    "24/7": "twenty-four seven",
    "24x7": "twenty-four seven",
    "50/50": "fifty-fifty",
    "50-50": "fifty-fifty",
    "20/20": "twenty-twenty",
    "16:9": "sixteen by nine",
    "80/20": "eighty-twenty",
    "9/11": "nine eleven",
    "401(k)": "four oh one K",
    "401k": "four oh one K",
}
_before_meeting = followed_by(r"\s(?:with|meeting|call|session|coaching|tutoring|chat|is|at)\b")


@rule(r"(?<![\w/.$-])(?:24[/x]7|50[/-]50|20/20|80/20|16:9|9/11|401\(k\)|401k)(?![\w/-])", needs="24|50|0/2|16:|9/|401")
def _idiom(match: Match) -> str:
    return _IDIOMS[match[0]]


@rule(r"(?<![\w:.])1:1(?![\w:]|\.\d)", needs="1:1")
def _one_on_one(match: Match) -> str | None:
    return "one on one" if _before_meeting(match) else None


@rule(r"(\d?)([¼-¾⅐-⅞])", needs="[¼-¾⅐-⅞]")
def _fraction_sign(match: Match) -> str:
    fraction = unicodedata.normalize("NFKC", match[2]).replace("⁄", "/")
    return f"{match[1]} {fraction}" if match[1] else fraction


@rule(r"^(\d{1,3})[.)](?=\s+\S)")
def _list_number(match: Match) -> str:
    return cardinal(match[1]) + ","


@rule(r"(?<![\w.,])(10|100|1,?000)'?s(?=\sof\b)", needs="s.of")
def _many(match: Match) -> str:
    return plural(decimal(match[1]).removeprefix("one "))


@rule(r"(?<![\w.,+-])(?<!\d\s)[$€£]?[1-9]\d{0,2}(?:[ _]\d{3})+(?![\w-]|\s\d)", needs=r"\d[ _]0\d\d")
def _spaced_thousands(match: Match) -> str | None:
    """Only a group with a leading zero shows that "10 000" is one number."""
    if not re.search("[ _]0", match[0]):
        return None
    return "|" * match[0].count(" ") + re.sub("[ _]", ",", match[0])


@rule(r"(?<![\w.,])\d{1,3}(?:\.\d{3})+,\d\d?(?![.,]?\d)", needs=r"\.\d{3},\d")
def _decimal_comma(match: Match) -> str:
    return match[0].translate(str.maketrans(".,", ",."))


PREPARATION: list[Rule] = [_decimal_comma, _spaced_thousands, _many, _list_number, _fraction_sign, _idiom, _one_on_one]

_in_equation = followed_by(r"[\d\s.+*/x×÷()^-]*(?:=|equals|\sis\s-?\d)")
_after_question = preceded_by(r"\b(?:what\sis|what's|calculate)\s[\d\s.+*/x×÷()^-]*")
_after_rating = preceded_by(r"\b(?:rat(?:ed|ing)|scored?|gave|give|got|grade|step|page|solid)\b[\w\s:]{0,16}")
_before_rating = followed_by(r"\s(?:stars?|points|rating|correct|tests)\b")
_before_of = followed_by(r"\sof\b")
_after_pressure = preceded_by(r"\b(?:pressure|bp)\b[\w\s:]{0,20}")


def _is_arithmetic(match: Match) -> bool:
    return _in_equation(match) or _after_question(match)


def _say_fraction(top: str, bottom: str, *, after_whole: bool) -> str:
    name = {"2": "half", "4": "quarter"}.get(bottom) or ordinal(bottom).removeprefix("one ")
    if top != "1":
        return f"{cardinal(top)} {name}s"
    return f"{('an' if name[0] == 'e' else 'a') if after_whole else 'one'} {name}"


@rule(
    rf"{START}(?<!/)(?:(\d+)[\s-](?=\d\d?/\d\d?\b))?({NUMBER})/({NUMBER})(?i:(?:nd|rd|th)s?\b)?(?![\d/])"
    rf"""(?:\s?(?!in\s)({UNIT}|(?<=\d)"(?=\s[a-z]))(?![\w'])\.?)?""",
    needs=r"\d/\d",
)
def _fraction(match: Match) -> str:
    whole, top, bottom, unit = match.groups()
    is_proper = top.isdecimal() and bottom.isdecimal() and 0 < int(top) < int(bottom)
    is_score = bottom in ("10", "100") and top != "1" and not (unit or whole or _before_of(match))
    if is_score or _before_rating(match) or (bottom in ("5", "10", "20", "100") and _after_rating(match)):
        spoken, is_proper = f"{decimal(top)} out of {decimal(bottom)}", False
    elif is_proper and (int(bottom) <= 12 or bottom in ("16", "32", "64", "100", "1000")):
        spoken = _say_fraction(top, bottom, after_whole=bool(whole))
    else:
        is_share = float(top.replace(",", "")) <= float(bottom.replace(",", "")) and not _after_pressure(match)
        link = "divided by" if _is_arithmetic(match) else "out of" if is_share else "over"
        spoken, is_proper = f"{decimal(top)} {link} {decimal(bottom)}", False
    if whole:
        spoken = f"{cardinal(whole)}|{'and ' if is_proper else ''}{spoken}"
    return f"{spoken}|{unit_name(unit, singular=is_proper and not whole)}{stop(match)}" if unit else spoken


_after_year = preceded_by(r"(?<![\d.,])(?:1\d|20)\d\d")
_before_year = followed_by(r"(?:1\d|20)?\d\d(?![\w%°]|[.,]\d)")
_after_recent_year = preceded_by(r"(?<![\d.,])(?:19|20)\d\d")
_before_recent_year = followed_by(r"(?:19|20)\d\d\b")
_after_quantity = preceded_by(rf"(?<![\w-])(?<!\d\.)[-+]?[\d.,/]*\d(?:st|nd|rd|th|[kKMB]|\s?{UNIT})?")


@rule(r"(?<=[\w%°])(\s?)[-–~](\s?)(?=\.?\d)", needs=r"[-–~]\s?\.?\d")
def _range(match: Match) -> str | None:
    """A dash between two numbers, unless they are years, which are read as a pair."""
    if len(match[1]) != len(match[2]) or not _after_quantity(match) or (_after_year(match) and _before_year(match)):
        return None
    return "|minus|" if _is_arithmetic(match) else "|to|"


_after_lone_zero = preceded_by(r"\b0")
_after_digit = preceded_by(r"\d")
_before_size = followed_by(
    rf"[\d.]+(?:\s?[x×]\s?[\d.]+)?(?:\s?{UNIT}\b|\s(?:inch|feet|foot|pixel|grid|matrix|room|pan))"
)


@rule(
    r"(?<=[\d\"'])(\s?)[x×*](\s?)(?=\d)|(?:(?<=\d[a-z]{2})|(?<=\d\s[a-z]{2})|(?<=\d\sm)|(?<=\dm))\s[x×]\s(?=\d)",
    needs="[x×*]",
)
def _product(match: Match) -> str | None:
    if match[0] == "x" and _after_lone_zero(match):
        return None  # hexadecimal
    is_size = match[0] in "x×" or not _after_digit(match) or _before_size(match)
    return "|by|" if is_size and "*" not in match[0] and not _is_arithmetic(match) else "|times|"


@rule(rf"{START}({NUMBER})[eE]([-+]?)(\d{{1,3}})\b", needs=r"\d[eE]")
def _scientific(match: Match) -> str:
    return f"{decimal(match[1])} times ten to the power of {'minus ' if match[2] == '-' else ''}{cardinal(match[3])}"


@rule(r"(?<=\d)\s/\s(?=\d)", needs="/")
def _division(match: Match) -> str | None:
    is_season = _after_recent_year(match) and _before_recent_year(match) and not _is_arithmetic(match)
    return None if is_season else "|divided by|"


RELATIONS: list[Rule] = [
    _scientific,
    _fraction,
    _range,
    _product,
    Rule(r"(?<![\w%°)'\"-])[-–](?=\.?\d)", "minus ", needs=r"[-–]\.?\d"),
    Rule(r"(?:(?<=GMT)|(?<=UTC))-(?=\d)", " minus ", needs="[TC]-"),
    Rule(r"(?<=\d):(?=\d)", " to ", needs=r":\d"),
    _division,
    Rule(r"(?<![\w.])([A-Z])\.(\d{2,3})\b", lambda standard: f"{standard[1]} {pairs(standard[2])}", needs=r"[A-Z]\.\d"),
    Rule(r"(?<=\d)\*\*(?=\d)", "^", needs=r"\*"),
    Rule(r"(?<=\d)[x×](?!\w)", " times", needs=r"\d[x×]"),
]


@rule(rf"{START}(\d[\d,]*)(?i:st|nd|rd|th)(s?)\b", needs=r"\d[snrtSNRT]")
def _ordinal(match: Match) -> str:
    return ordinal(match[1].replace(",", "")) + match[2]


_SCALES = table("k/K=thousand, M=million, B/bn=billion, T=trillion")
_before_counted = followed_by(r"\+|[\s-](?:parameter|model|people|(?-i:[a-z]{3,}s)\b)")
_after_seat = preceded_by(r"\b(?:seats?|apartment|unit|room|gate|flat|suite)\s#?")


@rule(rf"{START}({NUMBER})([kKMBT]|bn)\b", needs=r"\d[kKMBTb]")
def _scaled(match: Match) -> str | None:
    is_name = match[0] in ("2K", "4K", "5K", "8K", "5k", "4k", "10K", "3M") or match[2] in ("B", "T")
    if _after_seat(match) or (is_name and "." not in match[1] and (match[0] == "4K" or not _before_counted(match))):
        return None
    return f"{decimal(match[1])} {_SCALES[match[2]]}"


@rule(r"(?<![^\W_])(?=[A-Za-z]*\d)(?=[\d.]*[A-Za-z])[A-Za-z\d]+(?:\.\d+[A-Za-z]*)?", needs=r"[A-Za-z]\d|\d[A-Za-z]")
def _name(match: Match) -> str:
    """MP3, B12, 1080p, Q4; a longer jumble is spelled out."""
    runs = re.findall(r"\d+(?:\.\d+)?|[A-Za-z]+", match[0])
    if len(runs) > 4:
        return spell(match[0])
    is_plural = runs[-1] == "s" and runs[-2].isdecimal() and (len(runs) == 2 or runs[0].isupper())
    if is_plural:
        runs.pop()
    words = (pairs(run) if run.isdecimal() else decimal(run) if run[0].isdecimal() else run for run in runs)
    spoken = join_letters(word.upper() if len(word) == 1 else word for word in words)
    return plural(spoken) if is_plural else spoken


@rule(r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|(?<![\w.])\.\d+")
def _number(match: Match) -> str:
    number = match[0]
    # Nobody writes a quantity with a leading zero, or a long and exact one without separators.
    is_code = number.isdecimal() and (number[0] == "0" or (len(number) > 6 and not number.endswith("000")))
    spoken = digits(number) if is_code else decimal(number)
    return " " + spoken if match.string[match.start() - 1 : match.start()].isalpha() else spoken


@rule(r"(?<![\w.])\.(\d{2,3})(?=[\s-](?i:cal|rifle|pistol|revolver|magnum|special|average))", needs=r"\.\d")
def _caliber(match: Match) -> str:
    return pairs(match[1])


RULES: list[Rule] = [
    _caliber,
    _ordinal,
    _scaled,
    _name,
    Rule(r"(?<=\d),(?=\d)(?!\d{3}\b)", ", ", needs=r",\d"),
    _number,
]
