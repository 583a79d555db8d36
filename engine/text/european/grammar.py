"""What every group of rules needs: the shapes of numbers, the noun that one counts, and how the two agree."""

import re
from collections.abc import Callable

from ..rewriting import Match, followed_by, one_of, preceded_by
from . import german
from .vocabulary import Vocabulary

START, END = r"(?<![0-9])(?<![0-9][.,:/])", r"(?![0-9]|[.,:/][0-9])"
LETTER = r"[^\W\d_]"
SLASHED = {"1/2": "½", "1/4": "¼", "3/4": "¾", "1/3": "⅓", "2/3": "⅔"}
before_name = followed_by(r"\s(?-i:[A-ZÄÖÜ])")

_NEXT_WORDS = re.compile(rf"\s((?:[Ee]-)?{LETTER}+)(?:-({LETTER}+))?(?:\s({LETTER}+))?").match
in_millions = re.compile(r"(?:ill[oó]n|illones|illions?|illiards?|ilion[ei]|iliard[oi]|ilhão|ilhões)$").search


def after(cue: str) -> Callable[[Match], bool]:
    """A test of the word or words before a match."""
    return preceded_by(rf"\b(?:{cue})(?:\s|(?<='))")


def kept_stop(match: Match) -> str:
    """An abbreviation's full stop, if it is also the sentence's."""
    return "." if match[0].endswith(".") and not match.string[match.end() :].strip('") ') else ""


class Grammar:
    def __init__(self, words: Vocabulary) -> None:
        self.words, self.table = words, words.table
        self.is_german = words.code == "de"
        self.unit, self.currency = one_of(words.units), one_of(words.currencies)
        self.month = one_of(words.months.values())
        self.after_label = after(words.table.label_cue)
        self._of_several = re.compile(rf"\s(?:{words.table.out_of}|{words.table.to})\s(?:\w+\s)?[0-9]+(?=\s)").match

    def noun_after(self, match: Match) -> str:
        """The word that a number counts or ranks, if any. In "1 of 3 lamps" it is the lamps."""
        several = self._of_several(match.string, match.end())
        if several and self.is_german and "bis" in several[0]:
            return ""
        if not (ahead := _NEXT_WORDS(match.string, (several or match).end())):
            return ""
        noun = ahead[1]
        if noun.lower() in self.words.function_words or noun.lower() in self.words.month_names:
            return ""
        if self.is_german and noun.islower():  # an adjective, if it has an ending and a noun follows
            return ahead[3] if re.search("e[nmrs]?$", noun) and ahead[3] and ahead[3][0].isupper() else ""
        if several and not self.words.is_feminine(noun.removesuffix("n" * self.is_german)):
            return ""
        return (self.is_german and ahead[2]) or noun.removesuffix("n" if several and self.is_german else "")

    def count(self, match: Match, number: str, noun: str) -> str:
        """A number and its noun, each agreeing with the other."""
        noun = self.words.inflect(noun, number)
        spoken = self.agreeing(match, number, noun.split()[0])
        if self.is_german and number != "1":
            noun = german.plural(match, noun)
        return f"{spoken}|{self.of(noun) if in_millions(spoken) else noun}"

    def of(self, noun: str) -> str:
        """A noun as it follows "million"."""
        return f"d'{noun}" if self.words.code == "fr" and noun[0] in "aeiou" else f"{self.table.of} {noun}".lstrip()

    def agreeing(self, match: Match, number: str, noun: str) -> str:
        words = self.words
        spoken, feminine = words.read(number), words.is_feminine(noun)
        if self.is_german and number == "1":
            return german.one(match, noun, feminine=feminine)
        if words.split(number)[1] or noun in ("por", "per"):  # "uno por ciento"
            return spoken
        if words.code == "it" and number == "1" and not feminine and re.match("s[^aeiou]|z|gn|ps", noun):
            return spoken
        return words.agree(spoken, feminine=feminine)
