"""Abbreviations and what they stand for."""

import re

from ..rewriting import Match, Rule, followed_by, one_of, preceded_by, rule, table
from .numerals import spell

MONTHS = table("""
    Jan=January, Feb=February, Mar=March, Apr=April, May=May, Jun=June, Jul=July, Aug=August, Sep/Sept=September
    Oct=October, Nov=November, Dec=December
""")
WEEKDAYS = table("""
    Mon=Monday, Tue/Tues=Tuesday, Wed=Wednesday, Thu/Thur/Thurs=Thursday, Fri=Friday, Sat=Saturday, Sun=Sunday
""")
CALENDAR = MONTHS | WEEKDAYS
BEFORE_NAMES = table("""
    Mr=Mister, Mrs=Missus, Ms=Miz, Mx=Mix, Messrs=Messers, Dr=Doctor, Drs=Doctors, Prof=Professor, Rev=Reverend
    Fr=Father, Hon=Honorable, Pres=President, Gov=Governor, Sen=Senator, Rep=Representative, Gen=General, Col=Colonel
    Maj=Major, Capt=Captain, Lt=Lieutenant, Sgt=Sergeant, Cpl=Corporal, Pvt=Private, Adm=Admiral, Cmdr=Commander
    Det=Detective, Insp=Inspector, Supt=Superintendent, St=Saint, Mt=Mount, Ft=Fort, Mme=Madame, Mlle=Mademoiselle
    Lieut=Lieutenant, Brig=Brigadier, Revd=Reverend
""")
STREETS = table("""
    St=Street, Dr=Drive, Ave/Av=Avenue, Blvd=Boulevard, Rd=Road, Ln=Lane, Ct=Court, Pl=Place, Sq=Square
    Pkwy=Parkway, Hwy=Highway, Ter=Terrace, Cir=Circle
""")
BEFORE_NUMBERS = table("""
    no=number, nos=numbers, vol=volume, vols=volumes, ch/chap=chapter, fig=figure, figs=figures, p/pg=page, pp=pages
    sec/sect=section, art=article, para=paragraph, eq=equation, ver=version, ext=extension, apt=apartment, ste=suite
    rm=room, fl=floor, rte/rt=route, ref=reference, tel=telephone, est=established, ep=episode, op=opus, ca/c=circa
    sc=scene, bk=book, lat=latitude
""")
ANYWHERE = table("""
    etc=et cetera, vs=versus, approx=approximately, dept=department, govt=government, misc=miscellaneous, jr=junior
    sr=senior, inc=incorporated, ltd=limited, corp=corporation, bros=brothers, appt=appointment, avg=average
    bldg=building, acct=account, qty=quantity, asst=assistant, mgr=manager, intl=international, attn=attention
    blvd=boulevard, hwy=highway, pkwy=parkway, tbsp=tablespoon, tsp=teaspoon, pls/plz=please, thx=thanks
    btw=by the way, idk=I don't know, imo=in my opinion, tbh=to be honest, yoy=year over year
""")
WITH_STOP = table("""
    incl=including, excl=excluding, esp=especially, cf=compare, viz=namely, assn=association, univ=university
    co=company, esq=esquire, est=estimated, ave=avenue, amt=amount, mfg=manufacturing, orig=originally, temp=temperature
    regt=regiment
""")
_TITLES_WITHOUT_STOP = ("Mr", "Mrs", "Ms", "Dr", "Prof", "St", "Mt")
_LABELS_WITHOUT_STOP = ("apt", "ste", "ext", "vol", "rm", "pp")
_DOTTED = {"e.g": "for example", "i.e": "that is", "ph.d": "P H D", "a.k.a": "also known as"}
STREET_NAME = r"(?:\d(?:st|nd|rd|th)|(?:[\w,:.]\s|\d)(?-i:[A-Z])[\w']*|^(?-i:Main|High|Wall|Elm|Oak|Baker))\s"

_at_end = followed_by(r"""["')\s]*$""")
_before_name = followed_by(r"\s(?-i:[A-Z]|(?:de|van|von)\s)")
_after_street_name = preceded_by(STREET_NAME)
_after_house_number = preceded_by(r"\d\w*\s(?:[\w.']+\s){0,3}")
_after_address = preceded_by(r"\b\d+\s(?:(?-i:[A-Z])[\w']*\.?\s|\d+(?:st|nd|rd|th)\s){1,3}")
_before_compass_point = followed_by(r"\s(?-i:[NS][EW]?|[EW]|Apt|Suite|Ste|Unit)\b")
_before_number = followed_by(r"\s?#?(?:\d|(?-i:[IVX]+\b|[ivx]{2,}\b|[A-Z]+-?\d))")
_before_date = followed_by(rf",?\s(?:\d|the\s\d|(?-i:{one_of(MONTHS)})|(?:at|through|to|and|morning|evening|night)\b)")
_before_calendar_name = followed_by(rf"(?:,|\s(?:and|or|to|through|&))?\s(?-i:{one_of(CALENDAR)})")
_before_value = followed_by(r":|\s\|")
_after_weekday_cue = preceded_by(r"\b(?:on|every|next|last|this|until|by)\s")
_after_day = preceded_by(r"\b\d\d?(?:st|nd|rd|th)?\s(?:of\s)?")
_after_date_cue = preceded_by(r"(?:\d(?:st|nd|rd|th)?|\b(?:on|in|by|until|since|next|last|every|through|to|and))\s")
_after_number = preceded_by(r"[\d¼-¾⅐-⅞]\s?")


def stop(match: Match) -> str:
    """The full stop that an abbreviation shares with the end of its sentence."""
    return "." if match[0].endswith(".") and _at_end(match) else ""


def _place_or_title(match: Match) -> str | None:
    """St and Dr are titles before a name and streets after one; in "12 Oak St. North" the address wins."""
    name = match[1]
    is_street = name in STREETS and _after_street_name(match)
    is_address = is_street and (_before_compass_point(match) or (name == "St" and _after_house_number(match)))
    if name in BEFORE_NAMES and _before_name(match) and not is_address:
        return BEFORE_NAMES[name] if match[2] or name in _TITLES_WITHOUT_STOP else None
    if is_street or (name == "St" and match.start()):
        return STREETS[name]
    return BEFORE_NAMES[name] if name in ("Mr", "Mrs", "Dr", "Prof") else None


def _is_date(match: Match) -> bool:
    """Tells Sat the day from sat, and Jan the month from Jan the person."""
    if match[1] in WEEKDAYS and (_before_calendar_name(match) or _after_weekday_cue(match)):
        return True
    if match[1] in ("Mon", "Wed", "Sat") and _before_value(match):
        return True
    return _before_date(match) or _after_date_cue(match) if match[2] else _before_number(match) or _after_day(match)


def _expand(match: Match) -> str | None:
    name, lower = match[1], match[1].lower()
    if name in ("MR", "MRS", "DR", "mr", "mrs", "dr") and match[2]:
        return BEFORE_NAMES[name.title()]
    if (name in BEFORE_NAMES or name in STREETS) and (expansion := _place_or_title(match)):
        return expansion
    if name.islower() and name.title() in STREETS and _after_address(match) and not _before_name(match):
        return STREETS[name.title()]
    if name in CALENDAR:
        is_also_word = name in ("Jan", "Mar", "Jun", "Sat", "Sun", "Wed", "Mon")
        return CALENDAR[name] if not is_also_word or _is_date(match) else None
    if lower in ("sec", "tbsp", "tsp") and _after_number(match):
        return None  # a unit, which is read with its number
    is_initial = len(name) == 1 and name.isupper()
    is_label = lower in BEFORE_NUMBERS and (match[2] or lower in _LABELS_WITHOUT_STOP) and not is_initial
    if is_label and _before_number(match):
        return BEFORE_NUMBERS[lower]
    if name.isupper() and lower not in ("vs", "etc", "inc", "ltd", "btw", "idk", "tbh"):
        return None
    return ANYWHERE.get(lower) or (WITH_STOP.get(lower) if match[2] else None)


_NAMES = {name.lower() for name in (*BEFORE_NAMES, *STREETS, *CALENDAR, *BEFORE_NUMBERS, *ANYWHERE, *WITH_STOP)}
_NAMES -= {"may"}
_LETTERS_ONLY = bytes(byte if chr(byte).isalpha() else ord(" ") for byte in range(256)).lower()
_HINT = re.compile(r"\.(?!$)|&c|[-–]\s?[A-Z]|[NSEW](?![a-z])")


def may_apply(text: str) -> bool:
    """A quick way out for most sentences."""
    words = text.encode("ascii", "replace").translate(_LETTERS_ONLY).decode().split()
    return not _NAMES.isdisjoint(words) or bool(_HINT.search(text))


@rule(r"(?<![\w.'/\xa0-])([A-Za-z]{1,6}+)(?![\w/\xa0]|'[^s]|\.[A-Za-z])(\.)?")
def _word(match: Match) -> str | None:
    if match[1].lower() not in _NAMES or not (expansion := _expand(match)):
        return None
    if match[1][0].isupper():
        expansion = expansion[0].upper() + expansion[1:]
    return expansion + stop(match)


@rule(r"(?<![\w.])(?:Ph\.\s?D|(?:[A-Za-z]\.)+[A-Za-z])\b\.?", needs=r"\.\s?[A-Za-z]\b")
def _dotted(match: Match) -> str | None:
    letters = match[0].rstrip(".").replace(" ", "").lower()
    if letters in ("a.m", "p.m") and _after_number(match):
        return None  # part of a time
    return (_DOTTED.get(letters) or spell(letters.replace(".", ""))) + stop(match)


_COMPASS = table("N=North, S=South, E=East, W=West, NE=Northeast, NW=Northwest, SE=Southeast, SW=Southwest")
_after_number_or_on = preceded_by(r"\b(?:\d+|on|onto|at|along|and)\s")
_after_road_or_wind = preceded_by(
    r"\b(?:(?:I|US|Route|Rte|Highway|Hwy)[\s-]\d+|winds?(?:\s(?:are|is|from|out|of|the|light))*:?)\s"
)
_after_street = preceded_by(rf"\b{one_of([*STREETS, *STREETS.values()])}\.?\s")
_before_street = followed_by(rf"\s(?:\w+\s){{1,2}}{one_of([*STREETS, *STREETS.values(), 'Way'])}\b")


@rule(r"(?<![\w.])([NS][EW]?|[EW])\b(?!['-]|\.\w)\.?", needs=r"[NSEW]\b")
def _compass_point(match: Match) -> str | None:
    is_initial = match[1] != match[0] and not _after_number_or_on(match)
    is_address = (_before_street(match) and not is_initial) or _after_street(match)
    if is_address or _after_road_or_wind(match):
        return _COMPASS[match[1]] + stop(match)
    return None


_DAYS = CALENDAR | {name: name for name in CALENDAR.values()}


@rule(rf"\b({one_of(_DAYS)})\.?\s?[-–]\s?({one_of(_DAYS)})\b\.?", needs=r"[-–]\s?[A-Z]")
def _calendar_range(match: Match) -> str:
    return f"{_DAYS[match[1]]} to {_DAYS[match[2]]}{stop(match)}"


@rule(r"(?<![\w.°'-])(?<!°\s)([B-Z])\.(?=\s[A-Z])", needs=r"[A-Z]\.\s")
def _initial(match: Match) -> str:
    return match[1]  # A keeps its stop, which tells it from the article


def _compound_rank(match: Match) -> str:
    return f"{BEFORE_NAMES[match[1]]} {BEFORE_NAMES[match[2]]}"


RULES: list[Rule] = [
    _calendar_range,
    _compass_point,
    Rule(r"\b(Lieut|Lt|Maj|Brig)\.-(Col|Gen)\.", _compound_rank, needs=r"\.-"),
    _dotted,
    _word,
    _initial,
    Rule(r"(?<!\d\s)\b([Mm](?:ax|in))\.(?=\s[a-z])", lambda limit: limit[1] + "imum", needs=r"[xn]\.\s"),
    Rule(r"\blong\.(?=\s\d+°)", "longitude", needs="°"),
    Rule(r"&c\b", "et cetera", needs="&c"),
    Rule(r"(?<=[a-z]\s)v\.(?=\s[A-Z])", "versus", needs=r"v\.\s"),
    Rule(r"(?<=\bet\sal)\.(?=\s\S|,)", "", needs=r"al\."),
]
