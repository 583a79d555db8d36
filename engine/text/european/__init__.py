"""German, Spanish, French, Italian, Portuguese and Dutch: one set of rules, over CLDR and a table for each."""

import re
from functools import cache

from ..rewriting import Rule, apply
from .abbreviations import Abbreviations
from .amounts import Amounts
from .codes import Codes
from .dates import Dates
from .numbers import Numbers
from .ordinals import Ordinals
from .signs import Signs
from .stops import Stops
from .tables import TABLES
from .tables.table import Edits
from .times import Times
from .vocabulary import Vocabulary

_DIGIT = re.compile("[0-9¼-¾⅓⅔]").search


class Reader:
    def __init__(self, words: Vocabulary) -> None:
        codes, signs = Codes(words), Signs(words)
        self._first = [*codes.addresses(), *_rules(words.table.first_edits), *Abbreviations(words).rules()]
        # Order matters: each sees what the earlier ones left.
        jobs = (Dates(words), codes, signs, Times(words), Ordinals(words), Amounts(words), Numbers(words))
        self._numbers = [*(rule for job in jobs for rule in job.rules()), *_rules(words.table.last_edits)]
        self._last = signs.remaining()

    def __call__(self, text: str) -> str:
        text = apply(self._first, text)
        return apply(self._last, apply(self._numbers, text) if _DIGIT(text) else text)


def _rules(edits: Edits) -> list[Rule]:
    def edit(pattern: str, template: str) -> Rule:
        return Rule(pattern, lambda match: match.expand(template))

    return [edit(*each) for each in edits]


@cache
def load(locale: str) -> tuple[Reader, Stops]:
    vocabulary = Vocabulary(locale, TABLES[locale])
    return Reader(vocabulary), Stops(vocabulary)
