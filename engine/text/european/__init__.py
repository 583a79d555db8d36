"""German, Spanish, French, Italian, Portuguese and Dutch: one set of rules, over CLDR and a table for each."""

from functools import cache

from .rules import Reader
from .stops import Stops
from .tables import TABLES
from .vocabulary import Vocabulary


@cache
def load(locale: str) -> tuple[Reader, Stops]:
    vocabulary = Vocabulary(locale, TABLES[locale])
    return Reader(vocabulary), Stops(vocabulary)
