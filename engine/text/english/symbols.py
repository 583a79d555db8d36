"""Symbols that stand for words. Numbers are words by now."""

import unicodedata

from ..rewriting import Match, Rule, one_of, rule, table
from .numerals import cardinal
from .units import rate

_SYMBOLS = table("""
    &/&&=and, @=at, %=percent, +=plus, ±=plus or minus, ×=times, ÷=divided by, ≈=approximately, ≠=is not equal to
    ≤=less than or equal to, ≥=greater than or equal to, √=the square root of, ∞=infinity, °=degrees, §=section
    §§=sections, ©=copyright, №=number, →/⇒/➔/->=to, €=euros, £=pounds, ¥=yen, ¢=cents, π=pi
    \\times/\\cdot=times, \\div=divided by, \\pi=pi, \\sqrt=the square root of, \\approx=approximately
""") | {
    "=": "equals",
    "==": "equals",
    "===": "equals",
    "!=": "is not equal to",
    "<=": "less than or equal to",
    ">=": "greater than or equal to",
    "=>": "to",
    "+/-": "plus or minus",
}
_SHORTHAND = {"w/": "with", "w/o": "without", "n/a": "not applicable", "c/o": "care of", "b/c": "because"}
_CHOICES = "he|she|him|her|his|hers|yes|no|sir|madam|true|false"
_POWERS = {"two": "squared", "three": "cubed"}


@rule(r"(?i)(?<![\w/])(?:w/o|n/a|c/o|b/c)(?![\w/])|\bw/(?=\s|\w\w)", needs="/")
def _shorthand(match: Match) -> str:
    return _SHORTHAND[match[0].lower()]


@rule(r"\^\{?(two|three)(?![\w-])\}?|\^|(⁻?)([⁰¹²³⁴-⁹]+)", needs="[\\^⁰¹²³⁴-⁹]")
def _power(match: Match) -> str | None:
    if match[3]:
        if match.string[max(0, match.start() - 1)] in ".,":
            return ""  # a footnote
        exponent = ("minus " if match[2] else "") + cardinal(unicodedata.normalize("NFKC", match[3]))
        return " " + _POWERS.get(exponent, f"to the power of {exponent}")
    if not match.string[: match.start()].rstrip()[-1:].replace(")", "x").isalnum():
        return ""
    return " " + _POWERS[match[1]] if match[1] else " to the power of "


@rule(rf"={{4,}}|\+{{3,}}|{one_of(_SYMBOLS)}")
def _symbol(match: Match) -> str:
    if not any(map(str.isalnum, match.string)):
        return ""
    return f" {_SYMBOLS.get(match[0], '')} "


RULES: list[Rule] = [
    Rule(r"(?<!\S)(?:[:;]-?[()DP]|<\s?three)(?=$|\s[A-Z])|(?<!\S)[:;]-?[()DP](?!\w)", "", needs="[:;<]"),  # emoticons
    _shorthand,
    rate,
    Rule(rf"(?i)\b({_CHOICES})/(?={_CHOICES})", lambda choice: choice[1] + " or ", needs="/"),
    Rule(r"\\frac\{([^{},;:]*)\}\{([^{},;:]*)\}", lambda fraction: f"{fraction[1]} over {fraction[2]}", needs="frac"),
    Rule(r"(?<=\b[A-G])[#♯]", " sharp", needs="[#♯]"),
    Rule(r"(?<!\w)#(?=[A-Za-z]\w)(?!number)", "hashtag ", needs="#"),
    Rule(r"(?<!\w)~\s?(?=\w)", "about ", needs="~"),
    _power,
    _symbol,
    Rule(r"<([A-Za-z/][^<>,;:]*)>(?!\w)", lambda placeholder: placeholder[1].replace(" ", "|"), needs="<"),
    Rule(r"(?<=[A-Za-z]{2})\s>\s(?=[A-Z][A-Za-z-])", ", ", needs=">"),  # a path through menus
    Rule(r"(?<!<)<(?=\s?\w)", " less than ", needs="<"),
    Rule(r"(?<!>)>(?=\s?\w)", " greater than ", needs=">"),
    Rule(r"(?<=\s)--(?=[a-z]{2})", "dash dash ", needs="--"),
    Rule(r"(?<=\w)–(?=\w)", "-", needs="–"),
    Rule(r"[#$~<>/]+", " "),
]
