"""Chinese numbers. wetext reads them where the extra `zh` is installed; without it, a plain reading stands in."""

import logging
import re
from collections.abc import Callable
from functools import cache, lru_cache

from .characters import HAN
from .rewriting import Match, Rule, apply, rule

logger = logging.getLogger(__name__)

_DIGITS = str.maketrans("0123456789.", "零一二三四五六七八九点")
_PLACES = ((10**8, "亿"), (10**4, "万"), (1000, "千"), (100, "百"), (10, "十"))
_CODE_CUE = "验证码|密码|编号|单号|号码|尾号|工号|账号|卡号|邮编|房间号?|取件码|分机号?|拨打|致电|热线|电话"


@cache
def load() -> Callable[[str], str] | None:
    """wetext's normaliser, which takes about half a second to load, or None without the extra."""
    try:
        from wetext import Normalizer
    except ImportError:
        return None
    return lru_cache(maxsize=4096)(Normalizer(lang="zh", operator="tn").normalize)


@cache
def _warn_once() -> None:
    logger.warning("Chinese dates, times and units get only a plain reading: install Evenvox's extra `zh`")


def _digits(number: str) -> str:
    return number.translate(_DIGITS)


def _cardinal(number: int, *, leading: bool = True) -> str:
    for size, name in _PLACES:
        if number >= size:
            count, rest = divmod(number, size)
            head = "" if leading and (count, size) == (1, 10) else _cardinal(count, leading=leading)
            if count == 2 and size >= 1000:
                head = "两"
            gap = "零" if rest < size // 10 else ""
            return head + name + (gap + _cardinal(rest, leading=False) if rest else "")
    return _digits(str(number))


@rule(rf"(?:{_CODE_CUE})(?:是|为|[:：])?\s?[0-9][0-9-]{{2,}}(?![0-9.]|[元个次分万])|[0-9]{{12,}}")
def _code(match: Match) -> str:
    return re.sub("[0-9-]+", lambda code: _digits(code[0].replace("-", "")).replace("一", "幺"), match[0])


@rule(r"[0-9]+(?:\.[0-9]+){2,}")
def _version(match: Match) -> str | None:
    parts = match[0].split(".")
    if len(parts) == 3 and len(parts[0]) == 4:
        return None  # a date
    return "点".join(_cardinal(int(part)) if len(part) < 3 else _digits(part) for part in parts)


# wetext takes these for quantities, and says 两 where 二 is right and the reverse.
_TWO = [
    Rule(r"(?<=第)2(?![0-9.])|(?<![0-9.:/~-])2(?=[日号楼月]|年级)|(?<=第\s)2(?![0-9.])", "二"),
    Rule(r"(?<![0-9.:/~-])2(?=点(?![0-9]+(?![0-9分])))", "两"),
]


_PLAIN_QUANTITY = re.compile(rf"(?!2(?![0-9.%]))[0-9]{{1,8}}(?:\.[0-9]+)?(?:%|\s?(?!年)[{HAN}]{{1,2}})?")


# wetext takes 0.1 ms a character, so it sees only the number and its unit, and no number that is plainly read.
@rule(
    rf"(?:(?<![A-Za-z0-9])-|[¥$€£])?[0-9](?:[0-9]|[-.,:/~%](?=[0-9])){{0,30}}"
    rf"(?:\s?(?:[%°A-Za-z/²³]{{1,5}}|[{HAN}]{{1,2}}))?"
)
def _quantity(match: Match) -> str | None:
    if _PLAIN_QUANTITY.fullmatch(match[0]):
        return None
    if (normalize := load()) is None:
        _warn_once()
        return None
    try:
        spoken = normalize(match[0])
    except (AssertionError, IndexError, KeyError, RuntimeError, ValueError):
        logger.debug("wetext could not read a number", exc_info=True)
        return None
    unit = match[0].partition(" ")[2]
    return f"{spoken.removesuffix(unit).rstrip()}|{unit}" if unit and spoken.endswith(unit) else spoken or None


@rule(r"([0-9]{4}(?=年))|([0-9]+(?:,[0-9]{3})*)(\.[0-9]+)?(%)?")
def _plain_number(match: Match) -> str:
    if match[1]:
        return _digits(match[1])
    whole = match[2].replace(",", "")
    spoken = _digits(whole) if whole[0] == "0" or len(whole) > 10 else _cardinal(int(whole))
    return ("百分之" if match[4] else "") + spoken + _digits(match[3] or "")


_LABEL = Rule(r"(?<![0-9.])[0-9]{3,4}(?=室|号?房间)|(?<=[A-Z])[0-9]{3,4}(?=次|航班)", lambda label: _digits(label[0]))
_THOUSANDS = Rule(r"(?<=[0-9]),(?=[0-9]{3}(?![0-9]))", "", needs=",")
_OPERATORS = {"+": "加", "−": "减", "=": "等于", "×": "乘", "*": "乘", "÷": "除以"}
_OPERATOR = Rule(r"(?<=[0-9])\s?([+−=×*÷])\s?(?=[0-9])", lambda sign: _OPERATORS[sign[1]])
_MINUS = Rule(r"(?<![A-Za-z0-9%°℃年月日号点时分度元-])[-−](?=[0-9])", "负")  # where wetext has not read it
_RULES = [_THOUSANDS, _OPERATOR, _code, _LABEL, _version, *_TWO, _quantity, _MINUS, _plain_number]
_DIGIT = re.compile("[0-9]")


def verbalize(text: str) -> str:
    return apply(_RULES, text) if _DIGIT.search(text) else text
