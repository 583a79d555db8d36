"""Money, measures and fractions."""

import re

from ..rewriting import Match, Rule, followed_by, one_of, preceded_by
from . import german
from .grammar import END, LETTER, SLASHED, START, Grammar, kept_stop

_UNIT_STOP = r"(?:(?<=min|sec|seg)\.(?=\s[a-z0-9(]|,))?"
_before_length = followed_by(r"[0-9,. x×]+[cm]?m\b")
_IS_PARTICIPLE = re.compile(r"(?:ert|[ai][dt]|chei|llen|pien|plein|é)[aeo]?$").search
_after_name = preceded_by(r"(?:(?-i:[A-ZÀ-Ü])\w*|[ºª]),?\s?")


class Amounts(Grammar):
    def rules(self) -> list[Rule]:
        words, unit, currency = self.words, self.unit, self.currency
        scale = one_of(words.scales)
        amount = rf"(?P<number>{words.number})(?:,[-–]+)?(?:\s?(?P<scale>{scale})(?!\w))?"
        per = rf"(?:\s?/\s?(?P<per>{unit}|{LETTER}+|100\s?(?:km|g|ml))(?!\w)(?!:?\s-?[0-9]+\s?°))?"
        of = r"(?(scale)(?:\sd[ei])?)"
        fraction = rf"[¼-¾⅓⅔]|(?<![0-9]){one_of(SLASHED)}"
        return [
            Rule(rf"(?<!\w)(?P<currency>{currency})\s?{amount}(?:\s(?:MXN|USD|pesos)\b)?{per}", self._money),
            Rule(rf"{START}{amount}{of}\s?(?P<currency>{currency}|[Ee]uros?)(?!\w){per}", self._money),
            Rule(
                rf"{START}(?:([0-9]+) ?)??({fraction}){END}(?:\s({unit})(?![\w'])|\s({LETTER}+))?",
                self._fraction,
                needs="[/¼-¾⅓⅔]",
            ),
            Rule(rf"{START}24/7{END}", self.table.always, needs="/"),
            Rule(rf"{START}([0-9]+)([hj]?|[.,][0-9]+)/(?=([0-9]+))", self._slash, needs="/"),
            Rule(r"(?<=[0-9])\s?[x*×]\s?(?=[0-9])", self._times, needs="[x*×]"),
            Rule(r'(?<=[0-9])"(?= [a-z])', lambda mark: " inch" if mark.string.count('"') == 1 else None, needs='"'),
            Rule(r"(?<=[0-9])(\s?[KMG])bps\b", lambda rate: f"{rate[1]}b/s", needs="bps"),
            Rule(
                rf"(?<![A-Z]){START}{amount}\s?(?P<unit>{unit})(?![\w']|-{LETTER}){per}{_UNIT_STOP}",
                self._measure,
            ),
            Rule(rf"{START}({words.number})\s({scale})(?!\w)", self._scaled),
        ]

    def _money(self, match: Match) -> str:
        words = self.words
        name = words.currencies.get(match["currency"], words.currencies["€"])
        if match[0].count("USD"):
            name = words.currencies["USD"]
        whole, _, cents = words.split(match["number"])
        if match["scale"] or len(cents) > 2:
            return self._amount(match, name)
        cents = cents.ljust(2, "0").lstrip("0")
        if not cents:
            spoken = self.count(match, whole, name)
        elif not whole.strip("0"):
            spoken = self.count(match, cents, words.currencies["¢"])
        else:
            form = self.table.price.replace("{cents} {¢}", self.count(match, cents, words.currencies["¢"]))
            spoken = form.format(whole=self.count(match, whole, name), cents=words.cardinal(cents))
        return spoken + self._per(match)

    def _measure(self, match: Match) -> str | None:
        unit = match["unit"]
        if unit == "A" and match["number"].isdigit() and (_after_name(match) or self.after_label(match)):
            return None  # a house or a seat
        if unit == "K" and len(match["number"]) < 4:
            return None  # a screen
        return self._amount(match, self.words.units[unit]) + kept_stop(match)

    def _amount(self, match: Match, noun: str) -> str:
        if not match["scale"]:
            return self.count(match, match["number"], noun) + self._per(match)
        scaled = self.count(match, match["number"], self.words.scales[match["scale"]]).replace("|", " ")
        plural = noun.split(":")[-1]
        return f"{scaled} {plural if match['scale'] in ('mil', 'mila') else self.of(plural)}{self._per(match)}"

    def _scaled(self, match: Match) -> str:
        return self.count(match, match[1], self.words.scales[match[2]]) + kept_stop(match)

    def _per(self, match: Match) -> str:
        if not (per := match["per"]):
            return ""
        if per.startswith("100"):
            hundred = self.count(match, "100", self.words.units[per[3:].strip()]).replace("|", " ")
            return f" {self.table.per.replace('al', 'per').replace('par', 'aux')} {hundred}"
        noun = self.words.units.get(per, per).split(":")[0]
        if self.table.per == "al":  # Italian's takes the article
            return (
                f" all'{noun}"
                if noun[0] in "aeiou"
                else f" {'a' if noun in ('persona', 'notte', 'settimana') else 'al'} {noun}"
            )
        return f" {self.table.per} {noun}"

    def _times(self, match: Match) -> str:
        word = self.table.by if self.table.by and _before_length(match) else self.words.signs["×"]
        return f"|{word}|" if " " in match[0] else f" {word} "

    def _slash(self, match: Match) -> str:
        word = self.table.over if int(match[1][:9]) > int(match[3][:9]) else self.table.out_of
        return f"{match[1]}{match[2]} {word} "

    def _fraction(self, match: Match) -> str:
        words, whole, sign = self.words, match[1], SLASHED.get(match[2], match[2])
        word = words.units[match[3]].split(":")[-1 if whole and whole != "1" else 0] if match[3] else match[4] or ""
        noun = "" if word.lower() in words.function_words or (self.is_german and word.islower()) else word
        feminine = words.is_feminine(noun.partition(" ")[0])
        key = f"+{sign}" if whole and sign == "½" else sign
        part = words.fractions.get(key + "f" * feminine, words.fractions[key])
        if self.is_german:
            part = german.half(match, noun, feminine=feminine) if key == "½" and noun else part
            part = part if sign == "½" or whole or noun else german.part(match, part)
        elif noun and sign != "½" and not _IS_PARTICIPLE(noun):
            word = self.of(word)
        elif words.code == "nl" and sign == "½":
            if whole == "1":
                whole, part = "", "anderhalf"
            if noun and not noun.endswith(("uur", "jaar", "glas", "pond", "je", "brood")):
                part = part.replace("half", "halve")
        if not whole:
            return "|".join(filter(None, (part, word)))
        count = words.agree(words.cardinal(whole), feminine=feminine and not self.is_german)
        if self.is_german:
            return "|".join(filter(None, (count + " " * (key != "+½") + part, word)))
        return "|".join(
            filter(None, (count, word, part) if noun and self.table.of and sign == "½" else (count, part, word))
        )
