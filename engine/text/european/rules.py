"""The rules that the six languages share. Order matters: each sees what the earlier ones left."""

import re

from ..rewriting import Match, Rule, apply, followed_by, one_of, preceded_by, table
from . import german
from .stops import spellings
from .vocabulary import Vocabulary

_DAY, _MONTH = "(?:0?[1-9]|[12][0-9]|3[01])", "(?:0?[1-9]|1[0-2])"
_HOUR, _MINUTE = "([01]?[0-9]|2[0-4])", "([0-5][0-9])"
_START, _END = r"(?<![0-9])(?<![0-9][.,:/])", r"(?![0-9]|[.,:/][0-9])"
_LETTER = r"[^\W\d_]"
_HOURS = r"(?:\s?(?:Uhr|uur|horas?|heures?|hrs|hs|h|u)\b)"
_UNIT_STOP = r"(?:(?<=min|sec|seg)\.(?=\s[a-z]))?"
_SLASHED = {"1/2": "½", "1/4": "¼", "3/4": "¾", "1/3": "⅓", "2/3": "⅔"}
_ROMAN = {
    "X" * tens + ones: 10 * tens + value
    for tens in range(3)
    for value, ones in enumerate(table("I/II/III/IV/V/VI/VII/VIII/IX/X=_"), 1)
}
_NEXT_WORD = re.compile(rf"\s((?:[Ee]-)?{_LETTER}+)(?:\s({_LETTER}+))?").match
_after_number = preceded_by(r"[0-9]\s")
_before_minutes = followed_by(r"\s?min")
_before_name = followed_by(r"\s(?-i:[A-ZÄÖÜ])")
_PHONE = re.compile(r"[0+].*|[0-9]{9,}(?<!000)|[0-9]{3}(?: [0-9]{2,3}){2,3}(?<!000)|9[0-9]{4}-[0-9]{4}").fullmatch
_DIGIT = re.compile("[0-9¼-¾⅓⅔]").search


class Reader:
    def __init__(self, words: Vocabulary) -> None:
        self._words = words
        own = self._table = words.table
        self._german = words.code == "de"
        self._abbreviations = {
            short.replace(" ", "").lower(): long for short, long in (words.leading | words.trailing).items()
        }
        self._after_feminine_cue = preceded_by(rf"\b(?:{own.feminine_cue})\s?")
        self._after_clock_cue = preceded_by(rf"\b(?:{own.clock_cue})\s")
        self._before_end_time = followed_by(rf"\s\w+\s{_HOUR}\.{_MINUTE}{_HOURS}")
        self._after_label_cue = preceded_by(rf"\b(?:{own.label_cue})\s")
        self._after_date_cue = preceded_by(rf"\b(?:{own.date_cue})\s")
        self._after_article = preceded_by(rf"\b(?:{own.article})\s?")
        self._after_code_cue = preceded_by(rf"\b(?:{own.code_cue})\b:?\s(?:{_LETTER}+:?\s){{0,3}}#?")
        self._after_year_cue = preceded_by(rf"\b(?:jahre?|seit|anno|{one_of(words.months.values())})\s")

        number, currency, unit = words.number, one_of(words.currencies), one_of(words.units)
        amount = rf"(?P<number>{number})(?:,[-–]+)?(?:\s?(?P<scale>{one_of(words.scales)})(?!\w))?"
        per = rf"(?:\s?/\s?(?P<per>{unit}|{_LETTER}+)(?!\w))?"
        month = one_of(words.months.values())
        abbreviation, day = spellings(words.leading | words.trailing), one_of(words.short_days)
        self._first = [
            Rule(rf"\b({day})\.?\s?[-–]\s?({day})\b(?:\.(?!$))?", self._days, needs="[-–]"),
            Rule(rf"(?<![\w.°'])(?:{abbreviation})(?!(?<=\w){_LETTER})(?!(?<=\.){_LETTER}\.)", self._abbreviation),
            Rule(r"(?<=[a-zß])str\.", self._street, needs=r"str\."),
            Rule(r"\b([IVX]+)(e\b|ème\b|(?= secolo))?", self._roman, needs="[IVX]"),
        ]
        self._numbers = [
            Rule(r"(?<=-[0-9]{2})T([0-9]{2}:[0-9]{2})(?::[0-9.]+(?<!\.))?Z?", lambda time: f", {time[1]}"),
            Rule(rf"{_START}(?P<year>[0-9]{{4}})-(?P<month>{_MONTH})-(?P<day>{_DAY}){_END}", self._date, needs="-"),
            Rule(rf"{_START}(?P<day>{_DAY})([./-])(?P<month>{_MONTH})\2(?P<year>[0-9]{{4}}){_END}", self._date),
            Rule(rf"{_START}(?P<day>{_DAY})([./])(?P<month>0[1-9]|1[0-2])\2(?P<year>[0-9]{{2}}){_END}", self._date),
            Rule(rf"{_START}(?P<day>{_DAY})(?:/|\.(?=[0-9]+\.))(?P<month>{_MONTH}){_END}(\.(?!$))?", self._short_date),
            Rule(rf"(?<=[0-9])(\.?\s(?:de\s)?)({one_of(words.short_months)})\b(\.(?!$))?", self._short_month),
            Rule(rf"\b({day})(?:\.(?=,?\s[0-9])|(?=,?\s[0-9]+\.?\s{month}))", lambda day: words.short_days[day[1]]),
            Rule(rf"(?<![\w.,:])\+?[0-9]++(?:[ /.-][0-9]++)*+(?![,:][0-9]|\s?(?:{unit}|{currency})(?!\w))", self._code),
            Rule(rf"{_START}[0-9]++(?:\.[0-9]++){{2,}}", self._version),
            Rule(r"(?<=[0-9]) [-–] (?=[0-9.,]+ ?=)", f"|{words.signs['−']}|", needs="="),
            Rule(r"(?<![\w.,:])(?<!\w-)([0-9][0-9.,:h]*+[%°€]?)( ?)[-–]\2(?=(-?[0-9]+)(?![0-9]|-[0-9]))", self._range),
            Rule(rf"(?<![\w)])({currency} ?)[-–](?=[0-9])", lambda sign: f"{words.signs['−']} {sign[1]}"),
            Rule(rf"(?<![\w)-])[-–](?=(?:{currency} ?)?\.?[0-9¼-¾⅓⅔])", words.signs["−"] + " "),
            Rule(rf"{_START}([0-9]{{1,2}}):{_MINUTE}:{_MINUTE}{_END}{_HOURS}?", self._duration, needs=":"),
            Rule(rf"{_START}{_HOUR}(:|\.|\s?[hu]\s?){_MINUTE}{_END}({_HOURS})?", self._time),
            Rule(r"(?<=[0-9]):(?=[0-9])", f" {own.score} "),
            Rule(rf"(?<!\w)(?P<currency>{currency})\s?{amount}{per}", self._money),
            Rule(rf"{_START}{amount}\s?(?P<currency>{currency}|[Ee]uros?)(?!\w){per}", self._money),
            Rule(rf"{_START}([1-9][0-9]{{0,2}})({own.ordinal_marks}|°)(?!\s?[CF]\b)", self._ordinal),
            Rule(
                rf"{_START}(?:([0-9]+) ?)??([¼-¾⅓⅔]|(?<![0-9]){one_of(_SLASHED)}){_END}(?:\s({unit})(?![\w']))?",
                self._part,
            ),
            Rule(r"(?:(?<=[0-9])|(?<=[0-9][hj]))/(?=[0-9])", f" {own.out_of} "),
            Rule(r"(?<=[0-9])\s?[x*]\s?(?=[0-9])", f" {words.signs['×']} "),
            Rule(rf"{_START}{amount}\s?(?P<unit>{unit})(?![\w']|-{_LETTER}){per}{_UNIT_STOP}", self._measure),
            Rule(rf"{_START}({number})\s({one_of(words.scales)})(?!\w)", self._scaled),
            Rule(rf"{_START}0?([1-9])(?=\s(?:de\s)?(?i:{month})\b)", self._day),
            Rule(rf"(?<![0-9]){number}", self._number),
        ]
        if self._german:
            self._numbers.insert(-3, Rule(rf"{_START}([0-9]{{1,3}})\.(?![\w.])", self._german_ordinal))
            self._numbers.insert(-3, Rule(rf"{_START}([0-9]{{1,4}})(ern?|fach|mal)\b", self._german_compound))
        self._signs = Rule(one_of(words.signs), lambda sign: f" {words.signs[sign[0]]} ")

    def __call__(self, text: str) -> str:
        text = apply(self._first, text)
        return self._signs(apply(self._numbers, text) if _DIGIT(text) else text)

    def _days(self, match: Match) -> str:
        return f"{self._words.short_days[match[1]]} {self._table.to} {self._words.short_days[match[2]]}"

    def _abbreviation(self, match: Match) -> str | None:
        if _after_number(match) and match[0].removesuffix(".") in self._words.units | self._words.scales:
            return None
        if match[0][:-1] in self._words.short_days and not _before_name(match):
            return None  # "Fr." is also Friday
        long = self._abbreviations[match[0].replace(" ", "").lower()]
        return long + _kept_stop(match)

    def _street(self, match: Match) -> str:
        return ("straße" if self._german else "straat") + _kept_stop(match)

    def _roman(self, match: Match) -> str | None:
        if not (value := _ROMAN.get(match[1])):
            return None
        if match[2] is not None and self._words.code in ("fr", "it"):
            return self._words.ordinal(value)
        is_century = re.search(rf"\b(?:{self._table.century}) \Z", match.string[: match.start()], re.IGNORECASE)
        return self._words.cardinal(str(value)) if is_century else None

    def _date(self, match: Match) -> str:
        """Leaves the numbers to later rules."""
        year = match.groupdict().get("year", "")
        form = self._table.date if year else self._table.date.partition("{month}")[0] + "{month}"
        return form.format(day=int(match["day"]), month=self._words.months[int(match["month"])], year=year)

    def _short_date(self, match: Match) -> str | None:
        if "/" in match[0]:
            is_date = self._after_date_cue(match) and match[0] not in _SLASHED
        else:
            is_date = self._german and (bool(match[3]) or len(match["month"]) == 2)
        return self._date(match) if is_date else None

    def _short_month(self, match: Match) -> str:
        return match[1].replace(" ", "|") + self._words.short_months[match[2]]

    def _code(self, match: Match) -> str | None:
        groups = re.findall("[0-9]+", match[0])
        count = sum(map(len, groups))
        is_phone = count >= 7 and _PHONE(match[0]) and (match[0][0] in "0+" or not self._noun_after(match))
        is_code = count >= 4 and "." not in match[0] and self._after_code_cue(match) and not self._noun_after(match)
        if not (is_phone or is_code):
            return None
        in_pairs = self._words.code == "fr" and max(map(len, groups)) == 2
        read = self._words.cardinal if in_pairs else self._words.digits
        spoken = re.sub("[0-9]+", lambda group: read(group[0]), re.sub("[/.-]", ", ", match[0].replace(" ", ",|")))
        return spoken.replace("+", self._words.signs["+"] + " ")

    def _version(self, match: Match) -> str | None:
        if re.fullmatch(self._words.number, match[0]) and not self._words.split(match[0])[1]:
            return None
        return f" {self._table.point} ".join(map(self._words.cardinal, match[0].split(".")))

    def _range(self, match: Match) -> str:
        is_score = match[1].isdecimal() and len(match[1]) == len(match[3]) == 1 and match[1] >= match[3]
        gap = "|" if match[2] else " "
        return match[1] + gap + (self._table.score if is_score else self._table.to) + gap

    def _duration(self, match: Match) -> str:
        parts = [f"{int(count)} {unit}" for count, unit in zip(match.groups(), ("h", "min", "s"), strict=True)]
        return " ".join([part for part in parts if part[0] != "0"] or parts[-1:])

    def _time(self, match: Match) -> str | None:
        words, hour, minute = self._words, str(int(match[1])), str(int(match[3]))
        if match[2] == "." and not (match[4] or self._after_clock_cue(match) or self._before_end_time(match)):
            return None
        if match[2] not in ".:" and _before_minutes(match):
            return f"{hour} h {minute}"
        form = self._table.clock[minute != "0"]
        return ("{hour} {hours}" if form == "{hour}" and match[4] else form).format(
            hour=words.agree(words.cardinal(hour), feminine=not self._german),
            hours=words.inflect(words.units["h"], hour),
            minute=words.agree(words.cardinal(minute), feminine=True) if words.code == "fr" else words.cardinal(minute),
        )

    def _money(self, match: Match) -> str:
        words = self._words
        name = words.currencies.get(match["currency"], words.currencies["€"])
        whole, _, cents = words.split(match["number"])
        if match["scale"] or len(cents) > 2:
            return self._amount(match, name)
        cents = cents.ljust(2, "0").lstrip("0")
        if not cents:
            spoken = self._count(match, whole, name)
        elif not whole.strip("0"):
            spoken = self._count(match, cents, words.currencies["¢"])
        else:
            small = self._count(match, cents, words.currencies["¢"])
            form = self._table.price.replace("{cents} {¢}", small)
            spoken = form.format(whole=self._count(match, whole, name), cents=words.cardinal(cents))
        return spoken + self._per(match)

    def _measure(self, match: Match) -> str:
        return self._amount(match, self._words.units[match["unit"].replace("º", "°")]) + _kept_stop(match)

    def _amount(self, match: Match, noun: str) -> str:
        if not match["scale"]:
            return self._count(match, match["number"], noun) + self._per(match)
        scaled = self._count(match, match["number"], self._words.scales[match["scale"]]).replace("|", " ")
        plural = noun.split(":")[-1]
        return f"{scaled} {plural if match['scale'] == 'mil' else self._of(plural)}{self._per(match)}"

    def _scaled(self, match: Match) -> str:
        return self._count(match, match[1], self._words.scales[match[2]]) + _kept_stop(match)

    def _of(self, noun: str) -> str:
        return f"d'{noun}" if self._words.code == "fr" and noun[0] in "aeiou" else f"{self._table.of} {noun}".lstrip()

    def _per(self, match: Match) -> str:
        if not match["per"]:
            return ""
        noun = self._words.units.get(match["per"], match["per"]).split(":")[0]
        return f" {self._table.per} {noun}".replace(" al or", " all'or")

    def _count(self, match: Match, number: str, noun: str) -> str:
        """A number and its noun, each agreeing with the other."""
        noun = self._words.inflect(noun, number)
        spoken = self._agreeing(match, number, noun.split()[0])
        if self._german and number != "1" and noun.lower().endswith("meter") and german.after_distance_cue(match):
            noun += "n"
        if self._table.of and re.search(r"(?:ill[oó]n|illones|illions?|illiards?|ilion[ei]|ilhão|ilhões)$", spoken):
            noun = self._of(noun)
        return f"{spoken}|{noun}"

    def _agreeing(self, match: Match, number: str, noun: str) -> str:
        words = self._words
        spoken, feminine = words.read(number), words.is_feminine(noun)
        if self._german and number == "1":
            return german.one(match, noun, feminine=feminine)
        if words.split(number)[1] or noun in ("por", "per"):  # "uno por ciento"
            return spoken
        if words.code == "it" and number == "1" and not feminine and re.match("s[^aeiou]|z|gn|ps", noun):
            return spoken
        if words.code == "it" and number == "1" and noun[0] in "aeiou":
            feminine = False  # un'ora sounds as "un ora", which keeps the two written words apart
        return words.agree(spoken, feminine=feminine)

    def _noun_after(self, match: Match) -> str:
        """The word that a number counts or ranks, if any."""
        if not (ahead := _NEXT_WORD(match.string, match.end())):
            return ""
        noun = ahead[1]
        if noun.lower() in self._words.function_words or noun in self._words.months.values():
            return ""
        if self._german and noun.islower():  # an adjective, if it has an ending and a noun follows
            return ahead[2] if re.search("e[nmrs]?$", noun) and ahead[2] and ahead[2][0].isupper() else ""
        return noun if self._table.function_words else ""

    def _ordinal(self, match: Match) -> str | None:
        words, mark, noun = self._words, match[2], self._noun_after(match)
        is_day = match[1] == "1" and re.match(
            rf"\s(?:de\s)?{one_of(words.months.values())}", match.string[match.end() :]
        )
        if mark == "°" and not (self._table.of and (is_day or self._after_article(match))):
            return None
        if mark == "º" and int(match[1]) > 10 and not (noun or self._after_article(match)):
            return None  # degrees
        spoken = words.ordinal(int(match[1]))
        if mark.endswith("ª"):
            return re.sub(r"o\b", "a", spoken)
        is_feminine = mark.rstrip("s").endswith("re")
        return words.agree(spoken, feminine=is_feminine) if is_feminine or noun or mark.endswith("er") else spoken

    def _german_ordinal(self, match: Match) -> str | None:
        before, after = match.string[: match.start()], match.string[match.end() :].lstrip()
        is_day = after.startswith(tuple(self._words.months.values()))
        if not after.strip('")') and not re.search(r"\b(?:[Aa]m|zum|vom|de[nmr])\s\Z", before):
            return None  # the sentence's full stop
        if not before and not (is_day or german.RANKED(after)):
            return None  # a list's number
        noun = "" if is_day else self._noun_after(match)
        ending = german.ordinal_ending(match, noun, feminine=self._words.is_feminine(noun))
        return self._words.ordinal(int(match[1])) + ending + _kept_stop(match)

    def _german_compound(self, match: Match) -> str:
        number = self._words.year(int(match[1]))
        return (number if match[2][0] == "e" else self._words.agree(number, feminine=False)) + match[2]

    def _part(self, match: Match) -> str:
        words, sign = self._words, _SLASHED.get(match[2], match[2])
        unit = words.units[match[3]].split(":")[-1 if match[1] else 0] if match[3] else ""
        noun = unit or self._noun_after(match)
        key = f"+{sign}" if match[1] and sign == "½" else sign
        part = words.fractions.get(key + "f" * words.is_feminine(noun), words.fractions[key])
        if self._german and key == "½" and noun:
            feminine = words.is_feminine(noun)
            article = german.one(match, noun, feminine=feminine)
            part = f"{article} halbe" + (
                german.ordinal_ending(match, noun, feminine=feminine) if len(article) < 5 else "n"
            )
        whole = (
            words.agree(words.cardinal(match[1]), feminine=words.is_feminine(noun) > self._german) if match[1] else ""
        )
        if self._german and key == "+½":
            whole, part = "", whole + part
        return "|".join(filter(None, (whole, part, unit)))

    def _day(self, match: Match) -> str:
        return (match[1] == "1" and self._table.first_day) or self._words.cardinal(match[1])

    def _number(self, match: Match) -> str:
        words, number, noun = self._words, match[0], self._noun_after(match)
        is_fused = match.string[match.start() - 1 : match.start()].isalpha()
        is_year = words.code in ("de", "nl") and re.fullmatch("1[1-9][0-9]{2}", number)
        if is_year and (not noun or self._after_year_cue(match)):
            spoken = words.year(int(number))
        elif (
            noun
            and not (is_fused or self._after_label_cue(match))
            and (number == "1" or noun.endswith(self._table.plural))
        ):
            spoken = self._agreeing(match, number, noun)
        elif self._after_feminine_cue(match):
            spoken = words.agree(words.read(number), feminine=True)
        else:
            spoken = words.read(number)
        return " " * is_fused + spoken


def _kept_stop(match: Match) -> str:
    """An abbreviation's full stop, if it is also the sentence's."""
    return "." if match[0].endswith(".") and not match.string[match.end() :].strip('") ') else ""
