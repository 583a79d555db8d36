"""Amounts of money."""

from typing import NamedTuple

from ..rewriting import GLUE, Match, Rule, followed_by, one_of, preceded_by, rule, table
from .abbreviations import stop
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
_PHRASE_END = r"[.,;:!?)](?!\w)|$|\s(?:in|of|to|for|and|on|a|per|last|this|by|from)\b"
_SCALE = rf"(?i:[\s-](?:thousand|[mb]illion|trillion|lakh|crore|bn|mn)|\s[kmb](?={_PHRASE_END})|{one_of(_SCALES)})\b"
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


@rule(rf"{START}(?<!,)(?=[\d.,]*[.,]\d\d\s)({_AMOUNT})\s(euro|dollar)s\b", needs=r"\d\s[ed]")
def _name_last(match: Match) -> str:
    return _say(match, _CURRENCIES["€" if match[2] == "euro" else "$"], match[1], None)


_after_payment = preceded_by(
    r"\b(?:pa(?:y|ys|id)|price[sd]?|worth|sum|wages?|fees?|rent|fined?|income|salary|owe[sd]|sold|bought|lent)\s"
    r"(?:\w+\s){0,2}"
)
_after_cost = preceded_by(r"\bcosts?\s(?:\w+\s)?")
_before_rate = followed_by(
    r"\s(?:(?:a|per)[\s-](?:year|annum|quarter|month|week)|(?:a|per|the)[\s-](?:head|pound|yard|dozen)|apiece)\b"
)
_before_more_words = followed_by(r"[,;]|\s(?!of\b)(?-i:[a-z])")
_after_old_money = preceded_by(r"(?:£|\d[ld]\.)[^;]*")


def _is_old_money(match: Match) -> bool:
    """Alone, 5s, 5d and 5l are seconds, days and liters."""
    if sum(map(bool, (match["sign"] or match["l"], match["s"], match["d"]))) > 1:
        return True
    if match["sign"] or not match[0].endswith("."):
        return False
    if _after_payment(match) or _before_rate(match):
        return True
    if match["s"]:
        return _before_more_words(match) and _after_old_money(match)
    return _after_cost(match) or _before_more_words(match) or "," in match[0]


@rule(
    rf"{START}(?<![,/$€-])(?=£?\d)(?:£(?P<sign>\d[\d,]*+)\.?|(?P<l>\d[\d,]*+)l\b\.?)?"
    r"(?:,?\s?(?P<s>\d\d?)s\b\.?)?(?:,?\s?(?P<d>1[01]|\d)(?P<half>[\s-]1/2)?d\b\.?)?",
    needs=r"\d[lsd]\b",
)
def before_decimalisation(match: Match) -> str | None:
    """Pounds, shillings and pence: £3 2s. 6d., or 4,000l."""
    if not _is_old_money(match):
        return None
    amounts = {"pound": (match["sign"] or match["l"] or "0").replace(",", ""), "shilling": match["s"] or "0"}
    parts = [f"{cardinal(count)} {name}{'s' * (count != '1')}" for name, count in amounts.items() if count != "0"]
    if match["d"] == "0" and match["half"]:
        parts.append(f"{'and ' * bool(parts)}a halfpenny")
    elif match["d"] and (match["d"] != "0" or not parts):
        pence = "one penny" if match["d"] == "1" else cardinal(match["d"]) + "pence"
        parts.append(f"{'and ' * bool(parts)}{pence}{' halfpenny' * bool(match['half'])}")
    return "|".join(parts) + stop(match) if parts else None


RULES: list[Rule] = [
    Rule(r"(?<![\w%])(?<!\d\s)[-–](?=[$€£¥₹]\d)", "minus ", needs="[-–][$€£¥₹]"),
    Rule(r"(?<=\d)/(?=[$€£]\d)", " for ", needs="/[$€£]"),
    _range,
    _sign_first,
    _sign_last,
    _name_last,
]
