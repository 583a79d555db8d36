"""Japanese signs and units as words. Digits stay, because their sound depends on the counter that follows them."""

import re

from . import minus
from .rewriting import Match, Rule, apply, one_of, rule, table

_CURRENCIES = table("¥=円, $=ドル, €=ユーロ, £=ポンド")
_UNITS = table("""
    °C/°=度, °F=度エフ, %=パーセント, km=キロメートル, m=メートル, cm=センチメートル, mm=ミリメートル, m²=平方メートル
    m³=立方メートル, kg=キログラム, g=グラム, mg=ミリグラム, L/l=リットル, mL/ml=ミリリットル, kcal=キロカロリー
    W=ワット, kW=キロワット, kWh=キロワット時, V=ボルト, mAh=ミリアンペアアワー, hPa=ヘクトパスカル, dB=デシベル
    KB/kB=キロバイト, MB=メガバイト, GB=ギガバイト, TB=テラバイト, Hz=ヘルツ, MHz=メガヘルツ, GHz=ギガヘルツ
    h=時間, min=分, s/sec=秒, ms=ミリ秒
""")
_SPEEDS = {"km/h": "時速{}キロメートル", "m/s": "秒速{}メートル"}
_DIGIT_NAMES = ("ゼロ", "イチ", "ニー", "サン", "ヨン", "ゴー", "ロク", "ナナ", "ハチ", "キュー")
_SIGNS = table("+=プラス, ×=かける, ÷=わる, &=アンド") | {"=": "イコール"}
_NUMBER = r"(?<![0-9.,])[0-9]++(?:[.,][0-9]++)*+"
_START, _END = r"(?<![0-9./:-])", r"(?![0-9]|[./:-][0-9])"
_DIGIT = re.compile("[0-9]").search


@rule(rf"{_START}(?:([0-9]{{4}})([-/.]))?(0?[1-9]|1[0-2])(?(1)\2|/)(0?[1-9]|[12][0-9]|3[01]){_END}")
def _date(match: Match) -> str:
    year, _, month, day = match.groups()
    is_small = int(month) < int(day) <= 5 and not re.match(r"\s?[(（にかま]", match.string[match.end() :])
    if not year and is_small and month[0] != "0":
        return f"{day}分の{month}"
    return f"{year + '年' if year else ''}{int(month)}月{int(day)}日"


@rule(r"(?<![0-9:])([01]?[0-9]|2[0-9]):([0-5][0-9])(?::([0-5][0-9]))?(?![0-9])", needs=":")
def _time(match: Match) -> str:
    hour, *rest = (int(part or 0) for part in match.groups())
    return f"{hour}時" + "".join(f"{count}{unit}" for count, unit in zip(rest, "分秒", strict=True) if count)


@rule(r"((?:番号|コード|下[0-9]桁|末尾|PIN)(?:は|が|:|：)?[、\s]?)([0-9]{4,})(?![0-9.,-]|[円個件回年])")
def _code(match: Match) -> str:
    return match[1] + "・".join(_DIGIT_NAMES[int(digit)] for digit in match[2])


_RULES = [
    _date,
    _time,
    _code,
    Rule(r"(?<=[0-9]{4}年)0(?=[1-9]月)|(?<=[月時])0(?=[1-9][日分])", ""),
    Rule(rf"({one_of(_CURRENCIES)})\s?({_NUMBER}[万億兆]?)", lambda price: price[2] + _CURRENCIES[price[1]]),
    Rule(rf"({_NUMBER})\s?({one_of(_SPEEDS)})(?![A-Za-z])", lambda speed: _SPEEDS[speed[2]].format(speed[1])),
    Rule(rf"(?<=[0-9])\s?({one_of(_UNITS)})(?![A-Za-z])", lambda unit: _UNITS[unit[1]]),
    Rule(r"(?<=\S)[~〜](?=-?[0-9])", "から"),
    Rule(
        r"(?<![0-9A-Za-z-])([1-9][0-9]?)[-–](?=[0-9]{1,3}[人個分日時度回件秒年週泊円歳])", lambda low: low[1] + "から"
    ),
    Rule(r"(?<![0-9.])[0-9]+(?:\.[0-9]+){2,}", lambda version: version[0].replace(".", "点")),
    Rule(one_of(_SIGNS), lambda sign: _SIGNS[sign[0]]),
]


def verbalize(text: str) -> str:
    return minus.reader("ja")(apply(_RULES, text) if _DIGIT(text) else text)
