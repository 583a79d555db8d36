"""The few words that stand in for what a listener cannot see."""

from collections.abc import Mapping
from typing import NamedTuple


class Phrases(NamedTuple):
    """The defaults suit any language: the phonemizer names the signs, and code is read out."""

    tick: str = "+"
    cross: str = "−"
    code_block: str = ""
    marks: Mapping[str, str] = {}
    """The names, in spelling, of marks that would otherwise be silent."""


PHRASES = {
    "en": Phrases("yes", "no", "Code omitted.", {".": "dot", "_": "underscore", "#": "hash", "/": "slash"}),
    "zh": Phrases("是", "否", "代码已省略。", {".": "点"}),
    "de": Phrases("ja", "nein", "Code ausgelassen.", {".": "Punkt"}),
    "es": Phrases("sí", "no", "Código omitido.", {".": "punto"}),
    "fr": Phrases("oui", "non", "Code omis.", {".": "point"}),
    "hi": Phrases("हाँ", "नहीं", "कोड छोड़ा गया।", {".": "डॉट"}),
    "it": Phrases("sì", "no", "Codice omesso.", {".": "punto"}),
    "ja": Phrases("はい", "いいえ", "コードは省略します。", {".": "ドット"}),
    "pt": Phrases("sim", "não", "Código omitido.", {".": "ponto"}),
    "ru": Phrases("да", "нет", "Код пропущен.", {".": "точка"}),
}


def phrases_of(code: str) -> Phrases:
    return PHRASES.get(code) or Phrases()
