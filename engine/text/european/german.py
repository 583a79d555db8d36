"""German's cases, and its ordinals, which are written with a full stop."""

import re

from ..rewriting import Match, followed_by, preceded_by

_DATIVE = "in|mit|nach|seit|von|vor|bei|zu|aus|ab"
_ROUGHLY = r"(?:(?:circa|etwa|ungefähr|rund|knapp|genau|nur|weniger\sals|mehr\sals)\s)?"
_NEUTER = re.compile(
    r".*(?:jahr|mal|hundert|geschoss|kapitel|spiel|gerät|fenster|licht|paket|kind|zimmer|stück|ei|quartal|chen|gramm"
    r"|prozent|grad|watt|volt|byte|pfund|glas|ticket|semester|ereignis|update|lied|foto|auto|bett|buch)",
    re.IGNORECASE,
).fullmatch
_DETERMINER = r"d(?:er|ie|as|e[nms])|[aiu]m|[vz][ou]m|zur|beim|ins|(?:[mdsk]?ein|ihr|unser|jed|dies)(?:e[nmrs]?)?"
ORDINAL_CUE = re.compile(rf"\b(?!um)(?:{_DETERMINER}) \Z", re.IGNORECASE).search
# These make an ordinal of the number before them even without an article.
RANKED = re.compile(r"(?:Stock|Etage|Obergeschoss|OG|Platz|Klasse|Jahrhundert|Liga|Bundesliga|Quartal|Advent)\b").match

_after_dative = preceded_by(rf"\b(?:{_DATIVE})\s{_ROUGHLY}")
_after_accusative = preceded_by(r"\b(?:für|um|auf|ohne|gegen|ha(?:st|be|ben|t)(?:\s\w+)?|gibt\ses|es\sgibt|dauert)\s")
_after_oblique = preceded_by(
    rf"\b(?:[ai]m|vom|zu[mr]|beim|de[nms]|(?:[mdsk]?ein|ihr|unser|jed|dies)e[nmr]|bis|und|oder"
    rf"|(?:{_DATIVE}|an|auf)\sder|(?:am|vom|zum|für)\s\w+(?:tag|woch),?)\s"
)
_after_article = preceded_by(r"\b(?:der|die|das|ins|jede[rs]?|diese[rs]?)\s")
after_distance_cue = preceded_by(rf"\b(?:in|nach)\s{_ROUGHLY}")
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
    if _after_oblique(match):
        return "n"
    if _after_dative(match):
        return "r" if feminine else "m"
    if feminine or _after_article(match):
        return ""
    return "s" if _NEUTER(noun) else "r"
