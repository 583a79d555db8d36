"""One language's words for numbers, months, units and money."""

import re
from decimal import Decimal

from babel import Locale
from babel.numbers import get_currency_name, get_decimal_symbol
from babel.units import format_unit
from num2words import num2words

from ..rewriting import table, word_set
from .tables.table import UNITS, Edits, Table

_MOST_DIGITS = 15
_CURRENCY_CODES = word_set("USD GBP CHF JPY CNY CAD AUD BRL MXN ARS COP CLP PLN SEK NOK DKK INR")


def _entries(entries: str) -> dict[str, str]:
    return {key.replace("∕", "/"): value for key, value in table(entries).items()}


def _edit(edits: Edits, words: str) -> str:
    for pattern, replacement in edits:
        words = re.sub(pattern, replacement, words)
    return words


class Vocabulary:
    """A noun's singular and plural are kept as `hora:horas`."""

    def __init__(self, locale: str, own: Table) -> None:
        cldr = self._cldr = Locale.parse(locale)
        self.code = cldr.language
        self.table = own
        self.signs = _entries(own.signs.replace(", ", "\n"))
        self.signs["="] = self.signs.pop("equals")
        self.fractions = _entries(own.fractions)
        self.leading, self.trailing = _entries(own.leading), _entries(own.trailing)
        self.web, self.compass = _entries(own.web), _entries(own.compass)
        self.function_words = word_set(own.function_words)
        self.months = dict(cldr.months["format"]["wide"])
        self.month_names = {name.lower() for name in self.months.values()}
        self.short_months = self._shortened(cldr.months["format"]) | _entries(own.short_months)
        self.short_days = self._shortened(cldr.days["format"])
        self.short_days |= {short.title(): day for short, day in self.short_days.items()}
        self.scales = _entries(own.scales)
        self.units = {sign: self._unit(name) for sign, name in _entries(UNITS).items()} | _entries(own.units)
        self.currencies = {
            code: ":".join(get_currency_name(code, count, cldr) for count in (1, 2)) for code in _CURRENCY_CODES
        } | _entries(own.currencies)
        self.currencies["EUR"] = self.currencies["€"]
        separator = "," if get_decimal_symbol(cldr) == "." else r"\."
        self._grouped = re.compile(
            rf"(?<![A-Z])[1-9][0-9]{{0,2}}(?:(?:{separator}[0-9]{{3}})+|(?: [0-9]{{3}})+)(?![0-9])"
        )
        self.number = rf"(?:{self._grouped.pattern}|[0-9]++)(?:[.,][0-9]++)?+"
        self.is_number = re.compile(self.number).fullmatch
        self._feminine = re.compile(own.feminine, re.IGNORECASE).fullmatch

    @staticmethod
    def _shortened(names: dict[str, dict[int, str]]) -> dict[str, str]:
        pairs = ((names["abbreviated"][at].rstrip("."), name) for at, name in names["wide"].items())
        return {short: name for short, name in pairs if short != name}

    def _unit(self, name: str) -> str:
        return ":".join(format_unit(count, name, "long", locale=self._cldr)[1:].strip() for count in (1, 2))

    def is_feminine(self, noun: str) -> bool:
        return bool(self._feminine(noun))

    def split(self, number: str) -> tuple[str, str, str]:
        """A number's whole part, decimal mark and decimals."""
        whole = self._grouped.match(number) or re.match("[0-9]*", number)
        assert whole
        rest = number[whole.end() :]
        return re.sub("[^0-9]", "", whole[0]), rest[:1], rest[1:]

    def inflect(self, noun: str, number: str) -> str:
        whole, _, decimals = self.split(number)
        is_one = len(number) < _MOST_DIGITS and self._cldr.plural_form(Decimal(f"{whole}.{decimals}")) == "one"
        return noun.split(":")[0 if is_one else -1]

    def agree(self, words: str, *, feminine: bool) -> str:
        """Number words as they are before a noun."""
        return _edit(self.table.feminine_forms if feminine else self.table.masculine_forms, words)

    def digits(self, digits: str) -> str:
        return " ".join(map(self.cardinal, digits))

    def cardinal(self, digits: str) -> str:
        if len(digits) > _MOST_DIGITS or (digits[0] == "0" and len(digits) > 1):
            return self.digits(digits)
        return self._words(int(digits), "cardinal")

    def ordinal(self, value: int) -> str:
        return self._words(value, "ordinal")

    def year(self, value: int) -> str:
        """In hundreds, as German and Dutch say it."""
        return self._words(value, "year").replace(" ", "")

    def read(self, number: str) -> str:
        whole, mark, decimals = self.split(number)
        if not mark:
            return self.cardinal(whole)
        point = self.table.point if mark == "." and self.code == "es" else self.table.comma
        read_decimals = self.digits if self.code == "de" or len(decimals) > 2 else self.cardinal
        return f"{self.cardinal(whole)} {point} {read_decimals(decimals)}"

    def _words(self, value: int, form: str) -> str:
        return _edit(self.table.mend, num2words(value, lang=self.table.numerals or self.code, to=form))
