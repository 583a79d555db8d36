"""Model families. Each is a package here with `prepare(Source) -> Source` and `open_card(Source) -> Card`."""

from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from evenvox.engine.errors import SetupError

if TYPE_CHECKING:
    from evenvox.engine.models.card import Card

FAMILIES = ("piper", "kokoro", "chattts")
DEFAULT_SPEC = "piper:en_US-ljspeech-medium"


@dataclass(frozen=True, slots=True)
class Source:
    """Where a model comes from."""

    family: str
    name: str
    """A name or a path, or empty for the family's default. Once prepared, a path that needs no network."""
    voices: str | None = None
    """A folder of the user's own voices."""
    seeded: bool = False
    """Random weights of the published shapes, for benchmarks."""


def prepare(spec: str, voices: str | None = None, seeded: bool = False) -> Source:
    """Fetch and convert the model that `family[:name or path]` names, once for all processes."""
    family, _, name = spec.partition(":")
    source: Source = _package(family).prepare(Source(family, name, voices, seeded))
    return source


def open_card(prepared: Source) -> "Card":
    card: Card = _package(prepared.family).open_card(prepared)
    return card


def _package(family: str) -> ModuleType:
    if family not in FAMILIES:
        raise SetupError(
            f"unknown model family {family!r}: write family[:name or path], as in {DEFAULT_SPEC}, "
            f"with one of {', '.join(FAMILIES)}"
        )
    return import_module(f"{__name__}.{family}")
