"""Ordinals that are written with a mark. German's full stop waits until measures have been read."""

import re

from ..rewriting import Match, Rule
from .grammar import START, Grammar, after

_ABOUT_WEATHER = re.compile(r"temperatur|m[aá][xs]+im|m[ií]nim|-[0-9]|menos|meno", re.IGNORECASE).search


class Ordinals(Grammar):
    def rules(self) -> list[Rule]:
        self._after_article = after(self.table.article)
        self._is_ranked = re.compile(self.table.ranked).fullmatch
        self._month_at = re.compile(rf"\s(?:de\s)?{self.month}").match
        return [Rule(rf"{START}([1-9][0-9]{{0,2}})({self.table.ordinal_marks}|°)(?!\s?[CF]\b)", self._ordinal)]

    def _ordinal(self, match: Match) -> str | None:
        words, mark, noun = self.words, match[2], self.noun_after(match)
        is_day = match[1] == "1" and self._month_at(match.string, match.end())
        is_ranked = is_day or self._is_ranked(noun) or self._after_article(match)
        if mark == "°" and not (self.table.of and is_ranked):
            return None
        is_flat = len(noun) == 1 or match.string[match.end() : match.end() + 2].strip().isupper()
        if mark == "º" and not (is_ranked or is_flat) and _ABOUT_WEATHER(match.string):
            return None
        if mark == "º" and int(match[1]) > 10 and not (is_ranked or is_flat):
            return None  # degrees
        if words.code == "fr" and "d" in mark:
            return "secon" + mark.removeprefix("n") if match[1] == "2" else None
        spoken = words.ordinal(int(match[1]))
        if mark.endswith(("ª", "a")):
            return re.sub(r"o\b", "a", spoken)
        is_feminine = mark.rstrip("s").endswith("re")
        agrees = is_feminine or mark.endswith("er") or (noun.islower() and not noun.startswith(("izq", "derech")))
        return words.agree(spoken, feminine=is_feminine) if agrees else spoken
