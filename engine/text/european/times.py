"""Times of day, and durations, whose numbers and units are left to later rules."""

from ..rewriting import Match, Rule, followed_by, preceded_by
from .grammar import END, START, Grammar, after

_HOUR, _MINUTE = "([01]?[0-9]|2[0-4])", "([0-5][0-9])"
_O_CLOCK = r"(?:\s?(?:Uhr|uur|horas?|heures?|hrs|hs|h|u)\b)"
_HOURS, _MINUTES = r"(?:Std\b\.?|Stunden|ore\b)", r"(?:[Mm]inut\w+|[Mm]in\b(?:\.(?!$))?)"
_before_minutes = followed_by(r"\s?min")


class Times(Grammar):
    def rules(self) -> list[Rule]:
        own = self.table
        self._after_clock_cue = after(f"{own.clock_cue}|{own.feminine_cue}")
        self._after_duration_cue = preceded_by(rf"\b(?:{own.duration_cue}):?\s(?:[^\W\d]+\s){{0,2}}")
        self._before_end_time = followed_by(rf"\s\w+\s{_HOUR}\.{_MINUTE}{_O_CLOCK}")
        self._and = f"{own.conjunction} " if own.of and self.words.code != "fr" else ""
        return [
            Rule(rf"{START}([0-9]{{1,2}}):{_MINUTE}:{_MINUTE}{END}({_O_CLOCK})?", self._with_seconds, needs=":"),
            Rule(rf"{START}([0-9]+):{_MINUTE}\s?(?:({_HOURS})|{_MINUTES})", self._duration, needs=":"),
            Rule(rf"{START}{_HOUR}(:|\.|\s?[hu]\s?){_MINUTE}{END}({_O_CLOCK})?", self._time),
            Rule(
                r"(?<=[0-9])(\s?min\s?)(?=[0-9]+\s?s(?:e[cg])?\b)", lambda unit: f"{unit[1]} {self._and}", needs="min"
            ),
            Rule(r"(?<=[0-9]):(?=[0-9])", f" {own.score} ", needs=":"),
        ]

    def _lasting(self, counts: tuple[str, ...], units: tuple[str, ...]) -> str:
        parts = [f"{int(count)} {unit}" for count, unit in zip(counts, units, strict=True)]
        *first, last = [part for part in parts if part[0] != "0"] or parts[-1:]
        return " ".join([*first, self._and * bool(first) + last])

    def _with_seconds(self, match: Match) -> str:
        if self._after_clock_cue(match) or (match[4] and "h" not in match[4][:2]):
            return f"{match[1]}:{match[2]}" + f" {self.table.conjunction} {int(match[3])} s" * (match[3] != "00")
        return self._lasting(match.groups()[:3], ("h", "min", "s"))

    def _duration(self, match: Match) -> str:
        return self._lasting(match.groups()[:2], ("h", "min") if match[3] else ("min", "s"))

    def _time(self, match: Match) -> str | None:
        words, hour, minute = self.words, str(int(match[1])), str(int(match[3]))
        is_clock = self._after_clock_cue(match)
        if match[2] == "." and not (match[4] or is_clock or self._before_end_time(match)):
            return None
        if match[2] not in ".:" and _before_minutes(match):
            return f"{hour} h {self._and}{minute}"
        has_unit = match[2] != ":" or (match[4] and match[4].strip() != "Uhr")
        if has_unit and not is_clock and words.code != "fr" and self._after_duration_cue(match):
            return self._lasting((hour, minute), ("h", "min"))
        form = self.table.clock[minute != "0"]
        return ("{hour} {hours}" if form == "{hour}" and match[4] else form).format(
            hour=words.agree(words.cardinal(hour), feminine=not self.is_german),
            hours=words.inflect(words.units["h"], hour),
            minute=words.agree(words.cardinal(minute), feminine=True) if words.code == "fr" else words.cardinal(minute),
        )
