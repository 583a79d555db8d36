"""Model families: those that are packages here, and those that other distributions register."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Self, get_args

from evenvox.engine.errors import SetupError
from evenvox.engine.processes.tuning import CacheFormat, WeightFormat

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

    from evenvox.engine.models.card import Card
    from evenvox.engine.options import OwnOptions

FAMILIES = ("piper", "kokoro", "chattts", "qwen3-tts")
ENTRY_POINTS = "evenvox.families"
DEFAULT_SPEC = "piper:en_US-ljspeech-medium"


@dataclass(frozen=True, slots=True)
class Stamp:
    """A file as it was at one moment."""

    name: bytes
    """Its whole path, which need not be valid text."""
    size: int
    times: tuple[int, int]

    @classmethod
    def of(cls, path: Path) -> Self:
        status = path.stat() if os.path.exists(path) else path.lstat()  # noqa: PTH110, which raises for a bad link
        return cls(bytes(path), status.st_size, (status.st_mtime_ns, status.st_ctime_ns))

    @property
    def path(self) -> Path:
        return Path(os.fsdecode(self.name))

    @property
    def is_current(self) -> bool:
        with suppress(OSError):
            return self == self.of(self.path)
        return False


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
    title: str = ""
    """What the model is called, where the prepared path does not show it."""
    files: tuple[Stamp, ...] | None = None
    """Those in `voices` that it was found to use. Until that is checked, it tries them all."""


@dataclass(frozen=True, slots=True)
class Family:
    """What is known of a family even where it is not served. So its code is only named, as `module:attribute`."""

    prepare: str
    """Fetches and converts a `Source`, and returns the prepared one."""
    card: str
    """Makes a `Card` of a prepared `Source`."""
    options: "type[OwnOptions] | None" = None
    """A card that takes only some of them sets its `own_options`."""
    quantises: bool = False
    """Whether `--kv-cache` and `--weights` apply to it."""
    voices: str | None = None
    """Reads its voices from a `VoiceFolder`, given after a prepared `Source`, and caches whatever takes torch."""
    wrecked_by: tuple[str, ...] = ()
    """The formats that it refuses, such as `int4 weights` or `k8v4 cache`."""


@cache
def _entry_points() -> dict[str, "EntryPoint"]:
    from importlib.metadata import EntryPoint, entry_points

    own = [EntryPoint(name, f"{__name__}.{name.replace('-', '_')}:FAMILY", ENTRY_POINTS) for name in FAMILIES]
    return {entry.name: entry for entry in (*own, *entry_points(group=ENTRY_POINTS))}


def families() -> dict[str, Family]:
    return {name: family_of(name) for name in _entry_points()}


def family_of(spec: str) -> Family:
    """Imports no other, since the options of one would cost every worker pydantic's 8 MB."""
    name = spec.partition(":")[0]
    if name not in _entry_points():
        raise SetupError(
            f"unknown model family {name!r}: write family[:name or path], as in {DEFAULT_SPEC}, "
            f"with one of {', '.join(_entry_points())}"
        )
    family: Family = _entry_points()[name].load()
    return family


def check_quantisation(specs: Sequence[str], kv_cache: str, weights: str) -> None:
    """Refuse a format that applies to none of these models, or that would wreck the speech of one."""
    for chosen, part, formats in ((kv_cache, "cache", CacheFormat), (weights, "weights", WeightFormat)):
        if chosen == "full":
            continue
        if not any(family_of(spec).quantises for spec in specs):
            able = " or ".join(name for name, family in families().items() if family.quantises)
            raise SetupError(f"only autoregressive models take {chosen} {part}, and none is loaded: add {able}")
        for spec in specs:
            sound = [each for each in get_args(formats) if f"{each} {part}" not in family_of(spec).wrecked_by]
            if chosen not in sound:
                name = spec.partition(":")[0]
                raise SetupError(f"{chosen} {part} would wreck the speech of {name}: use {' or '.join(sound)}")


def prepare(spec: str, voices: str | None = None, seeded: bool = False) -> Source:
    """Fetch and convert the model that `family[:name or path]` names, once for all processes."""
    family, _, name = spec.partition(":")
    source: Source = resolve_name(family_of(spec).prepare)(Source(family, name, voices, seeded))
    return source


def open_card(prepared: Source) -> "Card":
    family = family_of(prepared.family)
    card: Card = resolve_name(family.card)(prepared)
    if family.options and "own_options" not in vars(card):
        card.own_options = family.options
    return card
