"""The numbers that no other rule has read: days, years, counts, and German's ordinals."""

import re

from ..rewriting import Match, Rule, preceded_by
from . import german
from .grammar import START, Grammar, after, in_millions, kept_stop

_after_ordinal_cue = preceded_by(r"\b(?:am|zum|vom|de[nmr])\s|\b(?:tabellen|gruppen|weltranglisten)-")


class Numbers(Grammar):
    def rules(self) -> list[Rule]:
        self._after_feminine_cue = after(self.table.feminine_cue)
        self._after_year_cue = preceded_by(rf"\b(?:jahre?|jaar|seit|sinds|anno|{self.month})\s")
        self._is_ranked = re.compile(rf"(?:{self.table.ranked})\b").match
        german_rules = [
            Rule(rf"{START}([0-9]{{1,3}})\.(?![\w.])", self._german_ordinal),
            Rule(rf"{START}([0-9]{{1,4}})(?:(ern?)|-?(fach\w*|mal|[a-zäöü]+ig(?:e[mnrs]?)?))\b", self._german_compound),
        ]
        return [
            *german_rules * self.is_german,
            Rule(rf"{START}0?([1-9])(?=\s(?:de\s)?(?i:{self.month})\b)", self._day),
            Rule(rf"(?<![0-9]){self.words.number}", self._number),
        ]

    def _german_ordinal(self, match: Match) -> str | None:
        following = match.string[match.end() :].lstrip()
        is_day = following.startswith(tuple(self.words.months.values()))
        if not following.strip('")') and not _after_ordinal_cue(match):
            return None  # the sentence's full stop
        ordinal = self.words.ordinal(int(match[1]))
        if not match.start() and not (is_day or self._is_ranked(following)):
            return ordinal + "ns,"  # a list's number
        noun = "" if is_day else self.noun_after(match)
        ending = german.ordinal_ending(match, noun, feminine=self.words.is_feminine(noun))
        return german.article_of_day(match) + ordinal + ending + kept_stop(match)

    def _german_compound(self, match: Match) -> str:
        if match[2]:
            return self.words.year(int(match[1])) + match[2]
        return self.words.agree(self.words.cardinal(match[1]), feminine=False) + match[3]

    def _day(self, match: Match) -> str:
        return (match[1] == "1" and self.table.first_day) or self.words.cardinal(match[1])

    def _number(self, match: Match) -> str:
        words, number, noun = self.words, match[0], self.noun_after(match)
        is_fused = match.string[match.start() - 1 : match.start()].isalpha()
        is_year = words.code in ("de", "nl") and re.fullmatch("1[1-9][0-9]{2}", number)
        counts = noun and not (is_fused or self.after_label(match))
        if is_year and (not noun or words.code == "nl" or self._after_year_cue(match)):
            spoken = words.year(int(number))
        elif counts and (number == "1" or noun.endswith(self.table.plural)):
            spoken = self.agreeing(match, number, noun)
        elif len(number) < 3 and self._after_feminine_cue(match):
            spoken = words.agree(words.read(number), feminine=True)
        else:
            spoken = words.read(number)
        if counts and self.table.of and in_millions(spoken) and noun.endswith(self.table.plural or ("i", "e")):
            spoken += f" {self.table.of}"
        return " " * is_fused + spoken
