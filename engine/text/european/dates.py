"""Dates. Their numbers are left to later rules."""

import re

from ..rewriting import Match, Rule, followed_by, one_of, preceded_by
from .grammar import END, SLASHED, START, Grammar, after

_DAY, _MONTH = "(?P<day>0?[1-9]|[12][0-9]|3[01])", "(?P<month>0?[1-9]|1[0-2])"
_OPENING_HOURS = r":\s[0-9]+(?:[:.][0-9]|\s?[-–h])"
_before_year = followed_by(r"\s[12][0-9]{3}\b")
_after_expiry = preceded_by(
    r"\b(?:g[üe]l[td]ig|läuft|ablauf|caduc|venc|expir|v[aá]lid|valable|scad|verl|verval)[^0-9]*"
)


class Dates(Grammar):
    def rules(self) -> list[Rule]:
        words = self.words
        self._after_cue = after(self.table.date_cue)
        weekday, short_month = one_of(words.short_days), f"(?i:{one_of(words.short_months)})"
        year = "(?P<year>[0-9]{4})"
        return [
            Rule(r"(?<=-[0-9]{2})T([0-9]{2}:[0-9]{2})(?::[0-9.]+(?<!\.))?Z?", lambda time: f", {time[1]}", needs="T"),
            Rule(rf"{START}{year}-{_MONTH}-{_DAY}{END}", self._date, needs="-"),
            Rule(rf"{START}{_DAY}([./-]){_MONTH}\2{year}{END}", self._date),
            Rule(rf"{START}{_DAY}([./-])(?=[01][0-9]){_MONTH}\2(?P<year>[0-9]{{2}}){END}", self._date),
            Rule(rf"{START}(?=[01][0-9]){_MONTH}/(?P<year>(?:20)?[2-4][0-9]){END}", self._expiry, needs="/"),
            Rule(rf"{START}{_DAY}(?:[/-]|\.(?=[0-9]+\.)){_MONTH}{END}(?!-)(?P<stop>\.(?!$))?", self._short_date),
            Rule(rf"{START}([0-9]{{1,2}}(?:\.|er|º)?)\s(de\s)?({short_month})\b(?:\.(?!$))?", self._short_month),
            Rule(
                rf"(?<![0-9] )\b({weekday})"
                rf"(?:\.(?=[,:]?\s[0-9])|(?={_OPENING_HOURS}|,?\s[0-9]+\.?\s(?:de\s)?{self.month}))",
                self._weekday,
            ),
            Rule(rf"{START}((?:19|20)[0-9]{{2}})/((?:20)?[0-9]{{2}}){END}", lambda years: f"{years[1]} {years[2]}"),
        ]

    def _date(self, match: Match) -> str:
        year = match.groupdict().get("year", "")
        if len(year) == 2:
            year = ("20" if year < "50" else "19") + year
        form = self.table.date if year else self.table.date.partition("{month}")[0] + "{month}"
        return form.format(day=int(match["day"]), month=self.words.months[int(match["month"])], year=year)

    def _weekday(self, match: Match) -> str | None:
        name = self.words.short_days[match[1]]
        return None if name == f"{match[0]}-feira" else name  # "sexta" may be spoken before its date arrives

    def _expiry(self, match: Match) -> str | None:
        if not (match[0][0] == "0" or len(match["year"]) == 4 or _after_expiry(match)):
            return None
        form = "{month}" + self.table.date.partition("{month}")[2]
        return form.format(month=self.words.months[int(match["month"])], year="20" + match["year"][-2:])

    def _short_date(self, match: Match) -> str | None:
        written = match[0].rstrip(".")
        if "." in written:
            return self._date(match) if self.is_german and (match["stop"] or len(match["month"]) == 2) else None
        is_date = bool(re.search(r"\b0", written)) or (self._after_cue(match) and written not in SLASHED)
        if "-" in written:
            is_date &= self.words.code == "nl" and len(match["month"]) == 2 and not self.noun_after(match)
            is_date &= int(match["day"]) > int(match["month"]) or "0" in (written[0], match["month"][0])
        return self._date(match) + (match["stop"] or "") if is_date else None

    def _short_month(self, match: Match) -> str | None:
        is_tennis = match[3] == "set" and not (match[2] or match[0].endswith(".") or self._after_cue(match))
        if is_tennis:
            return None
        month = next(name for short, name in self.words.short_months.items() if short.lower() == match[3].lower())
        of = ["de"] * ("de" in self.table.date)
        return "|".join([match[1], *of, " ".join([month, *of]) if _before_year(match) else month])
