"""What is served at one moment."""

import msgspec

from evenvox.engine.models import Source, Stamp
from evenvox.engine.models.piper.catalogue import Offer

SPARE_ARCHITECTURES = 16  # Piper's whole catalogue has about ten


class Shelf(msgspec.Struct, frozen=True, kw_only=True):
    number: int = 0
    """Counts the changes."""
    models: list[Source]
    """Those of `--model`, each with the files in `folder` that it uses."""
    model_ids: list[str] = []
    """Those of their cards, so that a later change need not open them again."""
    folder: str | None = None
    offers: list[Offer] = []
    """The voices that a request may have fetched."""
    given: dict[str, Source] = {}
    """The Piper voices in `folder`, by name."""
    fetched: dict[str, Source] = {}
    """Those of the `offers` that are in the cache."""
    architectures: list[str] = []
    """All that have been served, in the order of their columns on the board."""
    most_architectures: int = 0
    seen: list[Stamp] = []
    """The files that it was made from."""
    problems: dict[str, str] = {}
    """Why a file is not served, by its name."""
    unconvertible: list[tuple[tuple[Stamp, ...], str]] = []
    """The files of each Piper voice that is bad, and why, so that later changes need not try them again."""
    unavailable: list[str] = []
    """The `offers` that could not be fetched, until they may be tried again."""

    @property
    def sources(self) -> list[Source]:
        return [*self.models, *self.given.values(), *self.fetched.values()]
