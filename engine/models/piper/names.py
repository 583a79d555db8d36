"""What a name such as `en_GB-cori-high` says about a voice."""

import re
from collections.abc import Collection
from typing import NamedTuple

from evenvox.engine.errors import SetupError, nearest_names

_PUBLISHED = re.compile(r"([a-z]+)_([A-Z]+)-(\w+)-(\w+)")


class Parts(NamedTuple):
    language: str
    region: str
    speaker: str
    quality: str

    @property
    def tag(self) -> str:
        return f"{self.language}-{self.region.lower()}"


def parts_of(name: str) -> Parts | None:
    return Parts(*found.groups()) if (found := _PUBLISHED.fullmatch(name)) else None


def title_of(model: str, voice: str) -> str:
    """`Cori (en_GB, high)`, or `Semaine: spike (en_GB, medium)` for one of a model's speakers."""
    if not (parts := parts_of(model)):
        return voice
    name = parts.speaker.replace("_", " ").capitalize() + voice.removeprefix(model).replace(":", ": ", 1)
    return f"{name} ({parts.language}_{parts.region}, {parts.quality.replace('_', '-')})"


def unknown_voice(name: str, names: Collection[str], owner: str = "Piper") -> SetupError:
    nearest = nearest_names(name := name[:100], names)
    hint = f"did you mean {' or '.join(nearest)}?" if nearest else "check the name."
    return SetupError(f"{owner} has no voice {name!r}: {hint} `evenvox voices` lists them all")
