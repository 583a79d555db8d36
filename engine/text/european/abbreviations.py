"""Abbreviations, points of the compass and Roman numerals."""

import re

from ..rewriting import Match, Rule, one_of, preceded_by
from .grammar import LETTER, Grammar, after, before_name, kept_stop
from .stops import spellings

_ROMAN = {
    tens + ones: 10 * ten + one
    for ten, tens in enumerate(("", "X", "XX", "XXX", "XL", "L", "LX", "LXX", "LXXX", "XC"))
    for one, ones in enumerate(("", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"))
}
_LAST_RULER = 30  # so that the L of "Karl L. Weber" stays an initial
_RULERS = """
    Alexander|Alfonso|Beatrix|Bened\\w+|Benoît|Bento|Carl(?:os?)?|Charles|Eli[sz]abet\\w+|Enri(?:que|co)|Emanuele|Federico
    |Felipe|Fernando|Filip\\w*|François|Friedrich|Giovanni|Heinrich|Hendrik|Henri(?:que)?|Isabel|João|Ka?re?l|Leo\\w*|Léo\\w+
    |Lodewijk|Louis|Ludwig|Lui[sg]i?|Manuel|Napol\\w+|Otto|Pa[bou]+l\\w*|Pedro|Philippe?|Pi[oe]|Umberto|Wilhelm|Willem
"""
_after_ruler = after(f"(?-i:{''.join(_RULERS.split())})")
_after_number = preceded_by(r"[0-9¼-¾]\s?(?:[^\s/]+/)?")
_after_wind = preceded_by(r"(?:wind|\bvientos?\b|\bvent[ios]*\b|böen|rafale|raffich|racha|rajada)[^.]*")


class Abbreviations(Grammar):
    def rules(self) -> list[Rule]:
        words = self.words
        known = words.leading | words.trailing
        self._long = {short.replace(" ", "").lower(): long for short, long in known.items()}
        self._after_numbered = after(self.table.numbered)
        self._unit_at = re.compile(rf"{one_of(words.units | words.scales)}(?!\w)").match
        day = one_of(words.short_days)
        return [
            Rule(rf"\b({day})\.?(?:\s?[-–]\s?| (a[lu]?|à|bis|t/m|tot) )({day})\b(?:\.(?!$))?", self._days),
            Rule(rf"\b({day})\.(?=,? [a-zà])", lambda short: words.short_days[short[1]]),
            Rule(rf"(?<![\w.°]){spellings(known)}(?!(?<=\w){LETTER})(?!(?<=\.){LETTER}\.)", self._abbreviation),
            Rule(rf"(?<![\w°º'])(?<![0-9] ){one_of(words.compass)}(?![\w'])(?! [a-zà-ú]{{4}})", self._compass),
            Rule(
                r"\b(?!L[e'])([IVXL][IVXLC]*)(e\b|ème\b|(?= secolo))?\b(\.(?= [a-zäöü]))?",
                self._roman,
                needs=r"[IVX]|L\b",
            ),
        ]

    def _days(self, match: Match) -> str:
        to = match[2] or {"nl": "t/m", "fr": "au"}.get(self.words.code, self.table.to)
        return f"{self.words.short_days[match[1]]} {to} {self.words.short_days[match[3]]}"

    def _abbreviation(self, match: Match) -> str | None:
        if _after_number(match) and self._unit_at(match.string, match.start()):
            return None
        if match[0][:-1] in self.words.short_days and not before_name(match):
            return None  # "Fr." is also Friday
        return self._long[match[0].replace(" ", "").lower()] + kept_stop(match)

    def _compass(self, match: Match) -> str | None:
        return self.words.compass[match[0]] if _after_wind(match) else None

    def _roman(self, match: Match) -> str | None:
        words = self.words
        if not (value := _ROMAN.get(match[1])):
            return None
        if match[2] is not None and words.code in ("fr", "it"):
            return words.ordinal(value)
        cardinal = words.cardinal(str(value))
        if value > _LAST_RULER or not _after_ruler(match):
            is_heading = match.string.rstrip(".") == match[1] and len(match[1]) > 1 and match[1] != "XL"
            return cardinal if is_heading or self._after_numbered(match) else None
        ordinal = words.ordinal(value) if value <= self.table.last_ordinal_ruler else cardinal
        if re.search(r"(?:Isabel|betta) \Z", match.string[: match.start()]):
            ordinal = re.sub("o$", "a", ordinal)
        return self.table.ruler.format(cardinal=cardinal, ordinal=ordinal)
