"""German's cases, and its ordinals, which are written with a full stop."""

import re

from ..rewriting import Match, followed_by, preceded_by

_DATIVE = "in|mit|nach|seit|von|vor|bei|zu|aus|ab"
_ROUGHLY = r"(?:(?:minus|circa|etwa|ungefähr|rund|knapp|genau|nur|weniger\sals|mehr\sals)\s)?"
_LONGER_SPAN = r"(?:\w+\s(?:Jahr|Monat|Woche|Tag|Stunde|Minute)e?n?(?:\sund|,)?\s)*"  # in 3 Wochen und 1 Tag
_NEUTER = re.compile(
    r".*(?:jahr|mal|hundert|geschoss|kapitel|spiel|gerät|fenster|licht|paket|kind|zimmer|stück|ei|quartal|chen|gramm"
    r"|prozent|grad|watt|volt|byte|bit|hertz|ampere|kelvin|lumen|dezibel|pascal|pfund|glas|ticket|semester|ereignis|update|lied|foto|auto|bett|buch"
    r"|ergebnis|tor|problem|rezept|produkt|angebot|konto|bad|brot|element|schloss|thermostat|dokument|meeting|event|ziel)",
    re.IGNORECASE,
).fullmatch
_DETERMINER = r"d(?:er|ie|as|e[nms])|[aiu]m|[vz][ou]m|zur|beim|ins|(?:[mdsk]?ein|ihr|unser|jed|dies)(?:e[nmrs]?)?"
ORDINAL_CUE = re.compile(rf"\b(?!um)(?:{_DETERMINER}) \Z", re.IGNORECASE).search

_after_dative = preceded_by(rf"\b(?:{_DATIVE})\s{_ROUGHLY}{_LONGER_SPAN}")
_after_accusative = preceded_by(
    r"\b(?:für|um|auf|über|ohne|gegen|ha(?:st|be|ben|t)|gibt|dauert|nimm|gib|füge|\w*brauch\w+|erh[aä]lt\w*|kostet|enthält)"
    r"(?:\s(?:Sie|(?-i:(?!ist|sind|von|mit)[a-zäöü]+))){0,3}\s"
)
_after_oblique = preceded_by(
    rf"\b(?:[ai]m|vom|zu[mr]|beim|de[nms]|(?:[mdsk]?ein|ihr|unser|jed|dies)e[nmr]|bis|und|oder"
    rf"|(?:{_DATIVE}|an|auf)\sder)\s"
)
_after_article = preceded_by(r"\b(?:der|die|das|ins|[mdsk]?eine|ihre|unsere|jede[rs]?|diese[rs]?)\s")
_after_at = preceded_by(r"\ban\s")
_after_to = preceded_by(r"\bzu\s")
_after_weekday = preceded_by(r"\b(?:am|vom|zum|ab|für|auf|bis)\s\w+(?:tag|woch),?\s")
_after_dative_weekday = preceded_by(r"\b(?:am|vom|zum|ab)\s\w+,?\s")
_before_accusative = followed_by(r"\s(?-i:[a-zäöü]\w+en)\s")


def one(match: Match, noun: str, *, feminine: bool) -> str:
    """The word for 1 before a noun."""
    if noun in ("Uhr", "mal"):
        return "ein"
    if _after_dative(match):
        return "einer" if feminine else "einem"
    if feminine:
        return "eine"
    return "einen" if (_after_accusative(match) or _before_accusative(match)) and not _NEUTER(noun) else "ein"


def ordinal_ending(match: Match, noun: str, *, feminine: bool) -> str:
    """What follows "dritte"."""
    if _after_oblique(match) or _after_weekday(match):
        return "n"
    if _after_dative(match) or _after_at(match):
        return "r" if feminine else "m"
    if feminine or _after_article(match):
        return ""
    return "s" if _NEUTER(noun) else "r"


def article_of_day(match: Match) -> str:
    """What is said between "am Montag," and the date."""
    if not _after_weekday(match):
        return ""
    return "dem " if _after_dative_weekday(match) else "den "


def half(match: Match, noun: str, *, feminine: bool) -> str:
    article = one(match, noun, feminine=feminine)
    return f"{article} halbe" + (ordinal_ending(match, noun, feminine=feminine) if len(article) < 5 else "n")


def part(match: Match, words: str) -> str:
    if not _after_dative(match):
        return words
    return words.replace("ein ", "einem ") if words.startswith("ein ") else words + "n"


def plural(match: Match, noun: str) -> str:
    """A unit's plural, which takes an n in the dative."""
    return (
        re.sub(r"^\w*(?:[Mm]eter|[Ll]iter|Monate|Punkte)\b", r"\g<0>n", noun)
        if _after_dative(match) and not _after_to(match)
        else noun
    )
