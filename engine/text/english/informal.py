"""Marks and spellings of stories and chat that are no words: sounds, elisions, footnotes and stress inside a word."""

import re

from ..rewriting import Match, Rule, preceded_by, rule

# espeak would spell these out, so each becomes the nearest word.
_SOUNDS = {
    "s+h{2,}|s{3,}h|sh(?=!)": "shush",
    "m+-?hm+": "um-hum",
    "hm|m{3,}|mm(?=[,.!])": "hmm",
    "h[mr]?mph": "humph",
    "br{2,}": "burr",
    "gr{2,}": "gurr",
    "aw{2,}": "aw",
    "uh{2,}": "uh",
    r"th'(?=\s?[a-z]{2})": "the",
}
_SUPERSCRIPT = "[⁰¹²³⁴-⁹]"

may_apply = re.compile(rf"h[h!'m]|H[mr]|hrm|mh|mm\b|Mm|Mh|ssh|rr\b|ww|_|{_SUPERSCRIPT}").search

_at_start = preceded_by(r"""^["'(]?|[,.!?:]\s["']?""")
_after_quantity = preceded_by(
    r"(?:met(?:er|re)|mile|inch(?:e)?|feet|foot|yard|second|unit|radius|length|height|width|side|speed|velocity|time"
    r"|distance|sigma|theta|omega|cosh|sinh|tanh)s?"
)


@rule(rf"(?<![\w'/.-])(?i:{'|'.join(f'({sound})' for sound in _SOUNDS)})(?:(?<=')|(?![\w/-]))")
def _sound(match: Match) -> str | None:
    if (len(match[0]) > 1 and match[0].isupper()) or (match[0].lower() in ("mm", "hm") and not _at_start(match)):
        return None  # an acronym or a unit
    word = list(_SOUNDS.values())[(match.lastindex or 1) - 1]
    return word.capitalize() if match[0][0].isupper() else word


@rule(rf"""(?:(?<=[a-z]{{4}})|(?<=[a-z][;:!?"'])|(?<=[.,!?]["'])){_SUPERSCRIPT}+""", needs=_SUPERSCRIPT)
def _footnote(match: Match) -> str | None:
    return None if match[0] in "²³" and _after_quantity(match) else ""


RULES: list[Rule] = [
    _sound,
    _footnote,
    Rule(r"(?<=\b[Uu]n)_(?=[a-z]{3})|(?<=[a-z]{3})_(?=(?:[ai]ble|ly|ing|ness|ful|ous)\b)", "", needs="_"),
]
