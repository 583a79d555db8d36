"""The ways to say a string of digits or letters."""

import re
from collections.abc import Iterable
from functools import lru_cache

from num2words import num2words

NUMBER = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+"
# Where a number may start and end: not inside a word or another number.
START = r"(?<![\w.])"
END = r"(?![\w%°]|[.,:/]\d)"

_LONGEST_CARDINAL_DIGITS = 15
_LETTER_A = re.compile(r"\bA (?=(A\b)?)")


@lru_cache(maxsize=8192)
def _words(value: int, form: str) -> str:
    return str(num2words(value, to=form)).replace(",", "")


def cardinal(number: str) -> str:
    return digits(number) if len(number) > _LONGEST_CARDINAL_DIGITS else _words(int(number), "cardinal")


def ordinal(number: str) -> str:
    return digits(number) if len(number) > _LONGEST_CARDINAL_DIGITS else _words(int(number), "ordinal")


def year(number: str) -> str:
    return two_digits(number) if len(number) == 2 else _words(int(number), "year")


def digits(number: str) -> str:
    return " ".join(_words(int(digit), "cardinal") for digit in number if digit.isdecimal())


def two_digits(number: str) -> str:
    """As in a time or a year: "05" is "oh five"."""
    return f"oh {cardinal(number[1]) if int(number) else 'oh'}" if number[0] == "0" else cardinal(number)


def pairs(number: str) -> str:
    """As for a room or a house: "302" is "three oh two", "1420" is "fourteen twenty"."""
    if len(number) > 4 or (number[0] == "0" and len(number) > 1):
        return digits(number)
    if len(number) < 3 or number.endswith("000"):
        return cardinal(number)
    return f"{cardinal(number[:-2])} {'hundred' if number.endswith('00') else two_digits(number[-2:])}"


def decimal(number: str) -> str:
    """Anything that matches `NUMBER`."""
    whole, point, fraction = number.replace(",", "").partition(".")
    spoken = cardinal(whole) if whole else ""
    return f"{spoken} point {digits(fraction)}".lstrip() if point else spoken


def plural(words: str) -> str:
    return words[:-1] + "ies" if words.endswith("y") else words + ("es" if words.endswith("x") else "s")


def spell(code: str) -> str:
    """One letter or digit at a time."""
    return join_letters(digits(char) or char.upper() for char in code if char.isalnum())


def join_letters(words: Iterable[str]) -> str:
    """espeak takes the letter A for the article unless a hyphen follows it."""
    return _LETTER_A.sub(lambda letter: "A- " if letter[1] else "A-", " ".join(words))
