"""Whether a full stop belongs to an abbreviation or an ordinal, and whether it also ends the sentence."""

import re
from collections.abc import Iterable

from ..rewriting import one_of
from . import german
from .vocabulary import Vocabulary

_CONTEXT_CHARS = 24
_ORDINAL = re.compile(r"(?:^|[-–(\"„])(?:[0-9]{1,3}|[0-9]{1,2}\.[0-9]{1,2})\.$").search


def spellings(abbreviations: Iterable[str]) -> str:
    """A pattern for any of them, with or without their inner spaces, and with either initial unless that is all."""
    forms = {form for each in abbreviations for form in (each, each.replace(" ", ""))}
    recased = {form[0].swapcase() + form[1:] for form in forms if len(form) > 2 and not form.isupper()}
    return one_of(forms | recased - {"Max.", "col.", "al."})


class Stops:
    def __init__(self, words: Vocabulary) -> None:
        self._words = words
        whole = [*words.leading, *words.trailing]
        halves = [each[: space.start()] for each in whole for space in re.finditer(" ", each)]
        self._leads = re.compile(rf"(?<![\w.°]){spellings([*words.leading, *halves])}\Z").search
        self._trails = re.compile(
            rf"(?<![\w.]){spellings(words.trailing)}\Z|str\.\Z"
            rf"|[0-9]\.? ?(?:de )?{one_of([*words.short_months, *words.scales, *words.units])}\.?(?<=\.)\Z"
            rf"|[a-z]-?[Nn]r\.\Z|\b{one_of(words.short_days)}\.\Z"
        ).search
        self._ranked = re.compile(words.table.ranked).fullmatch
        self._counted = re.compile(rf"[0-9] ?{one_of(words.units)}\.\Z").search

    def is_abbreviation(self, before: str, word: str) -> bool:
        text = before[-_CONTEXT_CHARS:] + word
        if self._counted(text) and len(word.lstrip("0123456789")) > 2 and word[:-1] + "." not in self._words.units:
            return word.islower()  # "5 min." may go on, but "21 °C." and "8 Uhr." do not
        return word[-2:-1].isdigit() or bool(self._leads(text) or self._trails(text))

    def ends_sentence(self, before: str, word: str, following: str) -> bool:
        before = before[-_CONTEXT_CHARS:]
        if word[-2:-1].isdigit():
            return not (self._words.code == "de" and _ORDINAL(word) and self._is_ranked(before, following))
        if not following[0].isalpha() or following.rstrip(".,") in self._words.currencies:
            return False
        is_plain_unit = self._counted(before + word) and word.lstrip("0123456789,") not in self._words.units
        if self._words.code == "de" and not (is_plain_unit or word[:-1] in self._words.short_months):
            # A noun has a capital anywhere, so only a small word shows that a sentence starts.
            return following.lower().rstrip(",") in self._words.function_words and self._may_end(before + word)
        return self._may_end(before + word)

    def _may_end(self, text: str) -> bool:
        return bool(self._counted(text)) or not self._leads(text)

    def _is_ranked(self, before: str, following: str) -> bool:
        noun = following.rstrip('.,;:!?)"')
        if noun in self._words.months.values() or noun in self._words.short_months or self._ranked(noun):
            return True
        return bool(german.ORDINAL_CUE(before)) and noun.lower() not in self._words.function_words
