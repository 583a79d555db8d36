"""Symbols that stand for words. Numbers are words by now."""

import re
import unicodedata

from ..characters import has_speech
from ..rewriting import Match, Rule, one_of, rule, table
from .numerals import cardinal
from .units import rate

_SYMBOLS = table("""
    &/&&=and, @=at, %=percent, +=plus, ±=plus or minus, ×=times, ÷=divided by, ≈=approximately, ≠=is not equal to
    ≤=less than or equal to, ≥=greater than or equal to, √=the square root of, ∞=infinity, °=degrees, §=section
    §§=sections, ©=copyright, №=number, →/⇒/➔/->=to, €=euros, £=pounds, ¥=yen, ¢=cents, −=minus
    ∑=the sum of, ∏=the product of, ∫=the integral of, ∛=the cube root of, ∂=partial, ∇=del, ∆=delta, ∈=in, ∉=not in
    ∝=is proportional to, ≡=is equivalent to, ≅/≃/∼=approximately, ≪=much less than, ≫=much greater than, ∴=therefore
    ∵=because, ¬=not, ∧=and, ∨=or, ∩=intersection, ∪=union, ⊂/⊆=is a subset of, ∅=the empty set, ∀=for all, ∠=angle
    ∃=there exists, ⊥=is perpendicular to, ∥=is parallel to, ⋅/∙/∗=times, ⇔=if and only if, ↑=up, ↓=down, ‰=per mille
    ♭=flat, ℓ=L, µ=mu, \\le/\\leq=less than or equal to, \\ge/\\geq=greater than or equal to, \\neq=is not equal to
    \\pm=plus or minus, \\infty=infinity, \\sum=the sum of, \\int=the integral of
    \\times/\\cdot=times, \\div=divided by, \\sqrt=the square root of, \\approx=approximately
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
_SHORTHAND = {"w/": "with", "w/o": "without", "n/a": "not applicable", "c/o": "care of", "b/c": "because"} | {
    "y/y": "year over year",
    "q/q": "quarter over quarter",
    "y/n": "yes or no",
}
_CHOICES = "he|she|him|her|his|hers|yes|no|sir|madam|true|false"
_POWERS = {"two": "squared", "three": "cubed"}


@rule(rf"(?i)(?<![\w/]){one_of(_SHORTHAND)}(?![\w/])|\bw/(?=\s|\w\w)", needs="/")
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


@rule(r"(?<![Ͱ-Ͽ])[Α-ΡΣ-Ωα-ωϕϵ](?![Ͱ-Ͽ])", needs="[Α-ϵ]")
def _greek_letter(match: Match) -> str:
    """A lone one: a Greek word is left to the phonemizer."""
    name = unicodedata.name(unicodedata.normalize("NFKC", match[0])).split()[-1].lower().replace("lamda", "lambda")
    return " " + name if match.string[match.start() - 1 : match.start()].isalnum() else name


@rule(r"(?<!\w)#(?!number)([A-Za-z]\w+)", needs="#")
def _hashtag(match: Match) -> str:
    return "hashtag " + re.sub("(?<=[a-z])(?=[A-Z])", " ", match[1])


@rule(rf"[=%]{{4,}}|\+{{3,}}|{one_of(_SYMBOLS)}(?!(?<=[a-z])[a-z]{2})")
def _symbol(match: Match) -> str:
    if not has_speech(match.string):
        return ""
    return f" {_SYMBOLS.get(match[0], '')} "


RULES: list[Rule] = [
    Rule(r"(?<!\S)(?:[:;]-?[()DP]|<\s?three)(?=$|\s[A-Z])|(?<!\S)[:;]-?[()DP](?!\w)", "", needs="[:;<]"),  # emoticons
    Rule(r"(?<!\S):[a-z][a-z_]{2,30}:(?!\w)", "", needs=":[a-z]"),  # an emoji by name
    Rule(r"(?<=\b[Aa]\s)%(?=\s(?:after|before|at|in|to)\b)", "percent sign", needs="%"),
    _shorthand,
    rate,
    Rule(rf"(?i)\b({_CHOICES})/(?={_CHOICES})", lambda choice: choice[1] + " or ", needs="/"),
    Rule(r"\\frac\{([^{},;:]*)\}\{([^{},;:]*)\}", lambda fraction: f"{fraction[1]} over {fraction[2]}", needs="frac"),
    Rule(r"(?<=\b[A-G])[#♯]", " sharp", needs="[#♯]"),
    _hashtag,
    _greek_letter,
    Rule(r"\\(?:left|right|text|mathbf|mathrm|boxed)\b", "", needs=r"\\"),
    Rule(r"^\s*[→⇒➔]", "", needs="[→⇒➔]"),  # a bullet
    Rule(r"(?i)(?<=\bup\s)↑|(?<=\bdown\s)↓", "", needs="[↑↓]"),
    Rule(r"(?<=\w)·(?=\w)", " times ", needs="·"),
    Rule("[·←]", ", ", needs="[·←]"),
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
