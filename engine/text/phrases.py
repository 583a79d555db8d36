"""The few words that stand in for what a listener cannot see."""

from typing import NamedTuple


class Phrases(NamedTuple):
    """The defaults suit any language: the phonemizer names the signs, and code is read out."""

    tick: str = "+"
    cross: str = "−"
    code_block: str = ""


PHRASES = {
    "en": Phrases("yes", "no", "Code omitted."),
    "zh": Phrases("是", "否", "代码已省略。"),
    "de": Phrases("ja", "nein", "Code ausgelassen."),
    "es": Phrases("sí", "no", "Código omitido."),
    "fr": Phrases("oui", "non", "Code omis."),
    "hi": Phrases("हाँ", "नहीं", "कोड छोड़ा गया।"),
    "it": Phrases("sì", "no", "Codice omesso."),
    "ja": Phrases("はい", "いいえ", "コードは省略します。"),
    "pt": Phrases("sim", "não", "Código omitido."),
    "ru": Phrases("да", "нет", "Код пропущен."),
}
