"""Units of measure."""

import re

from ..rewriting import Match, Rule, followed_by, one_of, preceded_by, rule, table, word_set
from .abbreviations import stop
from .grammar import after_article, before_noun, is_attributive
from .numerals import NUMBER, cardinal, decimal

# A tilde stands for the plural's s.
_UNITS = table("""
    km=kilometer~, m=meter~, cm=centimeter~, mm=millimeter~, µm/μm=micrometer~, nm=nanometer~, mi=mile~, yd/yds=yard~
    ft=foot, in=inch, ha=hectare~, kg/kgs/Kg/KG=kilogram~, g=gram~, mg=milligram~, mcg/µg/μg=microgram~, lb/lbs=pound~
    oz=ounce~, fl oz/fl. oz=fluid ounce~, L/l=liter~, ml/mL=milliliter~, dL/dl=deciliter~, gal=gallon~, qt=quart~
    tbsp/Tbsp/tbs=tablespoon~, tsp=teaspoon~, cc=cubic centimeter~, pt/pts=point~, pc/pcs=piece~, px=pixel~
    ns=nanosecond~, µs/μs=microsecond~, ms=millisecond~, s/sec/secs=second~, min/mins=minute~, h/hr/hrs=hour~
    bd/br/BR=bedroom~, ba/BA=bath~, d=day~
    wk/wks=week~, mo/mos=month~, yr/yrs=year~, mph/MPH=mile~ per hour, kph/kmh=kilometer~ per hour
    mpg/MPG=mile~ per gallon, rpm/RPM=revolution~ per minute, bpm/BPM=beat~ per minute, fps/FPS=frame~ per second
    wpm=word~ per minute, ppm=part~ per million, dpi=dot~ per inch, psi/PSI=P S I, kn/kt/kts=knot~, hp=horsepower
    kB/KB/kb=kilobyte~, MB/mb=megabyte~, GB/gb=gigabyte~, TB/tb=terabyte~, PB=petabyte~, KiB=kibibyte~, MiB=mebibyte~
    GiB=gibibyte~, Mb=megabit~, Gb=gigabit~, kbps/Kbps=kilobit~ per second, Mbps/mbps=megabit~ per second
    Gbps=gigabit~ per second, Hz=hertz, kHz=kilohertz, MHz=megahertz, GHz=gigahertz, MP=megapixel~, dB=decibel~
    W=watt~, kW=kilowatt~, MW=megawatt~, GW=gigawatt~, Wh=watt hour~, kWh=kilowatt hour~, MWh=megawatt hour~
    V=volt~, mV=millivolt~, kV=kilovolt~, mA=milliamp~, mAh=milliamp hour~, Ah=amp hour~, Ω=ohm~, kΩ=kilo-ohm~
    kJ=kilojoule~, cal=calorie~, kcal=kilocalorie~, Pa=pascal~, kPa=kilopascal~, hPa=hectopascal~, mbar=millibar~
    mmHg=millimeter~ of mercury, mol=mole~, mmol=millimole~, Nm=newton meter~, IU=international unit~
    °/º/deg=degree~, °C/ºC/° C/°c/deg C=degree~ Celsius, °F/ºF/° F/°f/deg F=degree~ Fahrenheit
    °K=kelvin, %=percent, ‰=per mille
    °N/° N=degree~ north, °S/° S=degree~ south, °E/° E=degree~ east, °W/° W=degree~ west
""")
_PRIMES = {"'": "ft", '"': "in"}
_IRREGULAR_PLURALS = {"foot": "feet", "inch": "inches"}
_POWERS = table("²/2/sq=square, ³/3/cu=cubic")
UNIT = one_of(_UNITS)
# These rate a device, so a noun after them is never the stuff measured: "65W charging", but "2 kg flour".
_RATINGS = word_set("W kW MW V kV mAh Ah Wh MP px rpm RPM fps FPS dpi")

_before_dimension = followed_by(r"[,;)]|$|\s(?:long|wide|tall|high|deep|thick|by|x|of\s(?:rain|snow))\b")
_after_length = preceded_by(r"(?:\b(?:ft\.?|feet|foot|by|x))\s")
_after_hours = preceded_by(r"\d\s?(?:h|hours?)\s?|\b(?:took|takes|lasts|lasted|every|wait|ETA|timer\s(?:set\s)?for)\s")
_before_seconds = followed_by(r"\s?\d+s\b|\s(?:ago|remaining|timer)\b")
_before_speaker = followed_by(r"\s(?:he|she|they|i|said|asked)\b")
_after_amount = preceded_by(r"\d\s?(?!b[dr])[a-z]+|\b(?:dollars?|cents?|euros?|pounds?|pence)")
_after_price = preceded_by(r"\xa0(?:dollars?|cents?|euros?|pounds?|pence|yen|rupees?)")
_after_period = preceded_by(r"\b(?:day|night|week|month|year|hour|date)")
_after_count = preceded_by(r"[a-z]{2}s|\b(?:user|seat)")
_after_temperature_cue = preceded_by(r"\b(?:at|to|of|is|it's|was|about|around|minus|high|low)\s")
_after_minus = preceded_by(r"\bminus\s|(?<!\w)-")
_after_age_limit = preceded_by(r"\b(?:under|over)-")
_after_place = preceded_by(r"\b(?:seat|apartment|unit|room|gate|row|suite|flat|figure|section|step|plan)\s#?")


def unit_name(unit: str, *, singular: bool) -> str:
    name = _UNITS[_PRIMES.get(unit, unit)]
    return name.replace("~", "") if singular else _IRREGULAR_PLURALS.get(name, name.replace("~", "s"))


def _raised(name: str, power: str | None) -> str:
    if not power:
        return name
    return f"{name} squared" if name.startswith("second") else f"{_POWERS[power]} {name}"


def _is_unit(match: Match) -> bool:
    unit, gap = match["unit"], match["gap"]
    if unit == "in":
        dotted = match["stop"] and not stop(match)
        return bool(
            not gap or dotted or match["power"] or match["area"] or _after_length(match) or _before_dimension(match)
        )
    if unit == "s" and _after_age_limit(match):
        return False
    if unit == "d":
        return not gap and match["number"] not in ("2", "3")
    return not (len(unit) == 1 and unit.isalpha() and _after_place(match))


@rule(
    rf"(?<![^\W\dx])(?<![\d.])(?P<number>{NUMBER})(?P<gap>[\s-]?)(?:(?P<area>sq|cu)\.?\s?)?(?P<unit>{UNIT})"
    rf"(?P<power>[²³]|(?<=[mt])[23](?![\ds]))?(?:/(?P<per>{UNIT})(?P<per_power>[²³])?)?"
    r"(?:(?<![A-Za-z²³])|(?![^\W\d]|'[a-z]|-[A-Z]))(?P<stop>(?<=[a-z])\.(?!\w))?",
    needs=r"\d[\s-]?[^\s\d.,]",
)
def _measure(match: Match) -> str | None:
    if not _is_unit(match):
        return None
    unit, number = match["unit"], match["number"]
    if unit == "m" and (_after_hours(match) or _before_seconds(match)):
        unit = "min"
    is_adjective = (
        match["gap"] == "-"
        or after_article(match)
        or is_attributive(match)
        or (unit in _RATINGS and before_noun(match))
    )
    name = _raised(unit_name(unit, singular=number == "1" or is_adjective), match["power"] or match["area"])
    if match["per"]:
        name += " per " + _raised(unit_name(match["per"], singular=True), match["per_power"])
    return f"{decimal(number)}|{name}{stop(match)}"


@rule(r"""(?<![\w.'"])(\d)'\s?(\d\d?)(?:"|''|(?!\w))""", needs=r"\d'")
def _height(match: Match) -> str:
    return f"{cardinal(match[1])} foot|{cardinal(match[2])}"


@rule(r"""(?<![\w'"])(\d+(?:\.\d+)?)(["'])(?!\w)""", needs=r"""\d["']""")
def _prime(match: Match) -> str | None:
    """A quotation mark that closes nothing is inches or feet."""
    before = match.string[: match.start()]
    if re.search(rf"(?<!\w){match[2]}\w", before) or _before_speaker(match):
        return None
    return (
        f"{match[1]} {unit_name(match[2], singular=match[1] == '1' or after_article(match) or is_attributive(match))}"
    )


@rule(r"(?<=[a-z])/(?=\d)", needs=r"/\d")
def _rate_per_quantity(match: Match) -> str | None:
    return " per " if _after_amount(match) else None


@rule(r"(?<![\w.])(\d+(?:\.\d+)?)(\s?|\sdegrees\s)([CF])(?![\w'#+-])", needs=r"[CF]\b")
def _temperature(match: Match) -> str | None:
    """Without its degree sign. "Seat 12C" and "2 C batteries" are no temperatures."""
    is_plausible = len(match[1]) > 1 and not _after_place(match) and (match[2] or _after_temperature_cue(match))
    is_plausible = is_plausible or _after_minus(match)
    return f"{decimal(match[1])}|{unit_name('°' + match[3], singular=False)}" if is_plausible else None


@rule(rf"(?<![\w./])({NUMBER})/({UNIT}|[a-z])(?![\w/'-])", needs=r"\d/[A-Za-z]")
def _number_over_name(match: Match) -> str:
    """3/kg is a rate, and 1/f a formula."""
    number, name = match.groups()
    is_rate = name in _UNITS and (len(name) > 1 or number != "1")
    return f"{number} per {unit_name(name, singular=True)}" if is_rate else f"{number} over {name.upper()}"


_PERIODS = word_set("second minute hour day night week month year person user seat unit item serving capita")


@rule(r"\s?/\s?([A-Za-z]+)\b(?:\.(?=\s[a-z]))?", needs=r"/\s?[A-Za-z]")
def rate(match: Match) -> str | None:
    """A slash that means "per". It runs once the amount before it is in words."""
    unit = match[1]
    if (
        _after_price(match)
        or (unit in _PERIODS and not _after_period(match))
        or (unit in _UNITS and _after_count(match))
    ):
        return f" per {unit_name(unit, singular=True) if unit in _UNITS else unit}"
    return None


RULES: list[Rule] = [
    _temperature,
    Rule(r"(?<=\d)\s?(?:y/o|yo)\b", "|years old", needs="y/?o"),
    _height,
    _prime,
    _rate_per_quantity,
    _number_over_name,
    _measure,
]
