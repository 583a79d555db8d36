"""Amounts of money."""

from typing import NamedTuple

from ..rewriting import GLUE, Match, Rule, one_of, rule, table
from .grammar import is_attributive
from .numerals import NUMBER, START, cardinal, decimal


class _Currency(NamedTuple):
    one: str
    many: str
    cent: str = "cent"
    cents: str = "cents"


def _dollars(country: str) -> _Currency:
    return _Currency(f"{country} dollar", f"{country} dollars")


_CURRENCIES = {
    sign: currency
    for signs, currency in {
        "$": _Currency("dollar", "dollars"),
        "US$ USD": _dollars("US"),
        "C$ CA$ CAD": _dollars("Canadian"),
        "A$ AU$ AUD": _dollars("Australian"),
        "NZ$ NZD": _dollars("New Zealand"),
        "HK$ HKD": _dollars("Hong Kong"),
        "S$ SGD": _dollars("Singapore"),
        "€ EUR": _Currency("euro", "euros"),
        "£ GBP": _Currency("pound", "pounds", "penny", "pence"),
        "¥ JPY": _Currency("yen", "yen", "", ""),
        "CNY RMB": _Currency("yuan", "yuan", "", ""),
        "₩ KRW": _Currency("won", "won", "", ""),
        "₹ INR Rs Rs.": _Currency("rupee", "rupees", "paisa", "paise"),
        "₽ RUB": _Currency("ruble", "rubles", "kopek", "kopeks"),
        "R$ BRL": _Currency("real", "reais", "centavo", "centavos"),
        "₱ MXN": _Currency("peso", "pesos", "centavo", "centavos"),
        "₺": _Currency("lira", "lira", "", ""),
        "₪ ILS": _Currency("shekel", "shekels", "", ""),
        "₴ UAH": _Currency("hryvnia", "hryvnias", "", ""),
        "₦ NGN": _Currency("naira", "naira", "", ""),
        "₫ VND": _Currency("dong", "dong", "", ""),
        "฿ THB": _Currency("baht", "baht", "", ""),
        "CHF": _Currency("Swiss franc", "Swiss francs", "centime", "centimes"),
        "₿ BTC": _Currency("bitcoin", "bitcoin", "", ""),
        "¢": _Currency("cent", "cents", "", ""),
    }.items()
    for sign in signs.split()
}
_SCALES = table("k=thousand, m/mm/mn/mil=million, b/bn=billion, t/tn=trillion")
_SIGN = one_of(_CURRENCIES)
_AMOUNT = rf"\d{{1,3}}(?:\.\d{{3}})*,\d\d(?!\d|,\d)|\d{{1,2}}(?:,\d\d)+,\d{{3}}|{NUMBER}"
_SCALE = rf"(?i:[\s-](?:thousand|[mb]illion|trillion|lakh|crore|bn|mn)|{one_of(_SCALES)})\b"
_GAPS = " -" + GLUE
_NEEDS = "[$€£¥₩₹₽₱₿¢₺₪₴₦₫฿]|[A-Z]{3}|Rs"


def _plain(amount: str) -> str:
    """Without separators of thousands, in either convention."""
    return amount.replace(".", "").replace(",", ".") if amount[-3:-2] == "," else amount.replace(",", "")


def _scaled(amount: str, scale: str | None) -> str:
    spoken = decimal(_plain(amount).removesuffix(".00") or "0")
    return f"{spoken}|{_SCALES.get(name := scale.lower().strip(_GAPS), name)}" if scale else spoken


def _say(match: Match, currency: _Currency, amount: str, scale: str | None) -> str:
    is_adjective = is_attributive(match) or (scale or "").startswith("-")
    name = currency.one if is_adjective else currency.many
    whole, _, fraction = _plain(amount).partition(".")
    if scale or len(fraction) > 2 or (fraction and not currency.cents):
        return f"{_scaled(amount, scale)} {name}"
    units, cents = int(whole or 0), int(fraction.ljust(2, "0"))
    parts = [f"{cardinal(whole or '0')} {currency.one if units == 1 else name}"] if units or not cents else []
    if cents:
        parts.append(f"{cardinal(str(cents))} {currency.cent if cents == 1 or is_adjective else currency.cents}")
    return " and ".join(parts)


@rule(
    rf"(?<!\w)({_SIGN})({_AMOUNT})({_SCALE})?(?:\s?[-–]\s?\1?|\sto\s(?=\d+\S*\s\w+illion))({_AMOUNT})({_SCALE})?",
    needs=_NEEDS,
)
def _range(match: Match) -> str | None:
    sign, low, low_scale, high, high_scale = match.groups()
    if "=" in match.string[match.end() : match.end() + 2]:
        return None
    currency = _CURRENCIES[sign]
    start = _say(match, currency, low, None) if "." in low and not high_scale else _scaled(low, low_scale)
    return f"{start}|to|{_say(match, currency, high, high_scale)}"


@rule(
    rf"(?<![A-Za-z])({_SIGN})\s?(-)?({_AMOUNT})({_SCALE})?(\+(?!\d))?(?:\s(USD|CAD|AUD|NZD|MXN|EUR|GBP|dollars)\b)?",
    needs=_NEEDS,
)
def _sign_first(match: Match) -> str | None:
    sign, minus, amount, scale, plus, code = match.groups()
    if match.string[match.start() - 1 : match.start()].isdigit():
        return None
    spoken = _say(match, _CURRENCIES.get(code) or _CURRENCIES[sign], amount, scale)
    return f"{'minus ' if minus else ''}{spoken}{' plus' if plus else ''}"


@rule(rf"{START}({_AMOUNT})({_SCALE})?\s?({_SIGN})(?!\w)", needs=_NEEDS)
def _sign_last(match: Match) -> str:
    return _say(match, _CURRENCIES[match[3]], match[1], match[2])


RULES: list[Rule] = [
    Rule(r"(?<![\w%])(?<!\d\s)[-–](?=[$€£¥₹]\d)", "minus ", needs="[-–][$€£¥₹]"),
    Rule(r"(?<=\d)/(?=[$€£]\d)", " for ", needs="/[$€£]"),
    _range,
    _sign_first,
    _sign_last,
]
