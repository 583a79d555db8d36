"""Model families. Each is a package here with `prepare(name) -> Path` and `open_card(path) -> Card`."""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from evenvox.engine.errors import SetupError

if TYPE_CHECKING:
    from evenvox.engine.models.card import Card

FAMILIES = ("piper",)
DEFAULT_SPEC = "piper:en_US-ljspeech-medium"


def prepare(spec: str) -> str:
    """Fetch and convert the model that `family[:name or path]` names. Returns a spec that needs neither."""
    family, _, name = spec.partition(":")
    return f"{family}:{_package(family).prepare(name)}"


def open_card(prepared_spec: str) -> "Card":
    family, _, path = prepared_spec.partition(":")
    card: Card = _package(family).open_card(path)
    return card


def _package(family: str) -> ModuleType:
    if family not in FAMILIES:
        raise SetupError(
            f"unknown model family {family!r}: write family[:name or path], as in {DEFAULT_SPEC}, "
            f"with one of {', '.join(FAMILIES)}"
        )
    return import_module(f"{__name__}.{family}")
