"""Signs, and the dashes, colons and crosses of ranges and scores."""

import re

from ..rewriting import Match, Rule, followed_by, one_of
from .grammar import END, LETTER, START, Grammar, after

_SIDE = r"[0-9][0-9.,:h]*+(?:[%€]|[°º][CF]?)?"
_CLOCK = re.compile("[0-9]+(?:[:h][0-9]{2}|h)").fullmatch


class Signs(Grammar):
    def rules(self) -> list[Rule]:
        own, signs = self.table, self.words.signs
        self._after_between, self._after_preposition = after(own.between_cue), after(own.preposition)
        self._before_unit = followed_by(rf"[0-9]*\s?(?-i:{self.unit}|{self.currency})(?![\w'])")
        self._is_about_a_match = re.compile(rf"\b(?:{own.score_cue})", re.IGNORECASE).search
        return [
            Rule(r"(?<=[0-9]) [-–] (?=[0-9.,]+ ?=)", f"|{signs['−']}|", needs="="),
            Rule(rf"(?<![\w-]){START}([0-9]{{1,3}})( ?)([-–x×:])\2([0-9]{{1,3}}){END}(?![\w-])", self._score),
            Rule(
                rf"(?<![\w.,:])(?<!\w-)(-?{_SIDE})( ?)[-–]\2(?=-?(?:{self.currency} ?)?[0-9]++(?!-[0-9]))",
                self._range,
                needs="[-–]",
            ),
            Rule(rf"(?<![\w)])({self.currency} ?)[-–](?=[0-9])", lambda sign: f"{signs['−']} {sign[1]}", needs="[-–]"),
            Rule(rf"(?<![\w)-])[-–](?=(?:{self.currency} ?)?\.?[0-9¼-¾⅓⅔])", signs["−"] + " ", needs="[-–]"),
            Rule(rf"~(?= ?(?:{self.currency} ?)?[0-9])", signs["≈"] + " ", needs="~"),
            Rule(r"(?<!\w)'(?=[0-9]0\b)|(?<=[0-9])/(?=[A-Z]\b)", " ", needs="['/]"),
        ]

    def remaining(self) -> list[Rule]:
        signs = self.words.signs
        return [
            Rule(rf"(?<={LETTER}) (?:>|→|->) (?=[A-ZÀ-Ü])|(?<=\S) / ", ",||", needs="[>→/]"),  # a path through menus
            Rule(rf"(?<={LETTER})-?/(?={LETTER})", " ", needs="/"),
            Rule(one_of(signs), lambda sign: f" {signs[sign[0]]} "),
        ]

    def _score(self, match: Match) -> str | None:
        first, gap, sign, second = match.groups()
        if self._before_unit(match) or (second[0] == "0" and len(second) > 1):
            return None
        if sign == ":":
            is_score = len(second) != 2 or int(first) > 24 or int(second) > 59
        else:
            counts = self.noun_after(match).endswith(self.table.plural or "n") and self.noun_after(match)
            is_score = bool(self._is_about_a_match(match.string)) and not counts
            is_score |= sign in "-–" and len(first) == len(second) == 1 and first >= second
        parts = (self.words.cardinal(first), self.table.score, self.words.cardinal(second))
        return ("|" if gap else " ").join(parts) if is_score else None

    def _range(self, match: Match) -> str:
        own, gap = self.table, "|" if match[2] else " "
        start, to = own.clock_range if own.clock_range and _CLOCK(match[1]) else (own.range_start, own.to)
        if self._after_between(match):
            start, to = "", own.conjunction
        elif self._after_preposition(match) or self.after_label(match):
            start = ""
        return f"{start} {match[1]}".lstrip() + gap + to + gap
