"""A table for each locale."""

from .dutch import DUTCH
from .french import FRENCH
from .german import GERMAN
from .italian import ITALIAN
from .portuguese import BRAZILIAN, EUROPEAN_PORTUGUESE
from .spanish import LATIN_AMERICAN, SPANISH

TABLES = {
    "de": GERMAN,
    "es": SPANISH,
    "es_419": LATIN_AMERICAN,
    "fr": FRENCH,
    "it": ITALIAN,
    "nl": DUTCH,
    "pt": BRAZILIAN,
    "pt_PT": EUROPEAN_PORTUGUESE,
}
