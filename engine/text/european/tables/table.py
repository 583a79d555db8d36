"""What CLDR and num2words do not know about a language. Fields are words, `rewriting.table`s or patterns."""

from dataclasses import dataclass

NEVER = "(?!)"
Edits = tuple[tuple[str, str], ...]


@dataclass(frozen=True, kw_only=True)
class Table:
    signs: str
    comma: str
    point: str
    to: str  # in a range
    score: str  # in 3:1
    conjunction: str
    per: str
    by: str = ""  # in 30 x 20 cm, if not "times"
    out_of: str  # in 4/5
    over: str  # in 120/80
    always: str = "24 7"
    version: str
    web: str  # the signs of an address
    compass: str
    fractions: str  # `½f` is the feminine, and `+½` follows a whole number
    date: str
    short_months: str = ""  # beyond CLDR's
    clock: tuple[str, str]  # on the hour, and with minutes
    currencies: str  # singular and plural; the sign ¢ is a hundredth of any
    price: str
    scales: str
    units: str = ""  # beyond CLDR's, or instead of them
    leading: str  # abbreviations that never end a sentence
    trailing: str  # those that may
    function_words: str  # a number before one of these counts nothing
    feminine: str  # nouns
    plural: str = ""  # how a noun that is counted ends, if there are several
    feminine_cue: str = NEVER  # an article that implies "hours"
    clock_cue: str = NEVER  # before 14.30
    duration_cue: str  # some way before 1:30
    score_cue: str  # the start of a word in a sentence about a match
    between_cue: str  # before a range whose dash is "and"
    range_start: str = ""  # "from", where a range needs it
    clock_range: tuple[str, str] | None = None  # "from" and "to", where times have their own
    preposition: str = NEVER  # a range after it needs no "from"
    date_cue: str  # before 15/03
    code_cue: str
    label_cue: str = NEVER  # a number after it counts nothing
    ordinal_marks: str = NEVER
    article: str = NEVER  # before 2°, where that is an ordinal
    ranked: str = NEVER  # nouns that make an ordinal of 2° or 2. even without an article
    ruler: str  # the numeral after a name
    last_ordinal_ruler: int = 30
    numbered: str  # a Roman numeral after one of these is a plain number
    first_day: str = ""
    of: str = ""  # a million of something
    first_edits: Edits = ()  # oddities, rewritten before the shared rules
    last_edits: Edits = ()  # and after them, in a sentence with numbers
    mend: Edits = ()  # num2words's slips
    masculine_forms: Edits = ()
    feminine_forms: Edits = ()
    numerals: str = ""  # num2words's name for the language, if not the locale's


# CLDR's names of units. In the keys of a table, `∕` stands for the slash, which divides them.
UNITS = """
    %=concentr-percent, °/º=angle-degree, °C/ºC/° C=temperature-celsius, °F/ºF=temperature-fahrenheit
    km=length-kilometer, m=length-meter, cm=length-centimeter, mm=length-millimeter, m²/m2=area-square-meter
    km²=area-square-kilometer, m³/m3=volume-cubic-meter, l/L=volume-liter, ml/mL=volume-milliliter, cl=volume-centiliter
    dl=volume-deciliter, kg=mass-kilogram, g=mass-gram, mg=mass-milligram, µg/μg=mass-microgram, h=duration-hour
    min=duration-minute, s=duration-second, ms=duration-millisecond, km∕h=speed-kilometer-per-hour, W=power-watt
    kW=power-kilowatt, MW=power-megawatt, kWh=energy-kilowatt-hour, kcal=energy-kilocalorie, V=electric-volt
    mA=electric-milliampere, Hz=frequency-hertz, MHz=frequency-megahertz, GHz=frequency-gigahertz, lx=light-lux
    hPa=pressure-hectopascal, mbar=pressure-millibar, kB/KB=digital-kilobyte, MB=digital-megabyte, GB=digital-gigabyte
    TB=digital-terabyte, Mbit=digital-megabit, Gbit=digital-gigabit, m∕s=speed-meter-per-second
    A=electric-ampere, K=temperature-kelvin, lm=light-lumen, ppm=concentr-permillion, Mb=digital-megabit
    Gb=digital-gigabit, kHz=frequency-kilohertz, GW=power-gigawatt, kJ=energy-kilojoule
    mmHg=pressure-millimeter-ofhg, cm²=area-square-centimeter, mph=speed-mile-per-hour, inch=length-inch
"""
