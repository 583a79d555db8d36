"""The server's models, and what to ask each of them for."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import httpx
import msgspec

from evenvox.bench.errors import BenchError
from evenvox.bench.load.target import Options, Target
from evenvox.bench.report import scrape
from evenvox.engine.errors import SetupError
from evenvox.engine.models import open_card
from evenvox.engine.synthesizer import prepared

ALL = "all"
_MOST_VOICES = 7
_SPEEDS = (1.0, 1.25, 0.8, 1.5, 0.9)


class Voice(msgspec.Struct):
    id: str
    model: str
    language: str
    sample_rate: int


class _Listing(msgspec.Struct):
    voices: list[Voice]


@dataclass(frozen=True)
class Model:
    name: str
    voices: list[Voice]
    spec: str | None = None
    """How to load it outside the server."""

    def cast(self, mixed: bool) -> list[Options]:
        """Each at its own sample rate."""
        turns = len(self.voices) * len(_SPEEDS) if mixed else 1
        pairs = itertools.islice(zip(itertools.cycle(self.voices), itertools.cycle(_SPEEDS)), turns)
        return [{"voice": voice.id, "speed": speed, "sample_rate": voice.sample_rate} for voice, speed in pairs]


def find_models(target: Target, local_specs: Sequence[str]) -> dict[str, Model]:
    """Each with some voices of its default's language. With several models, `ALL` has the first voice of each."""
    try:
        voices = msgspec.json.decode(scrape.get(target, "/v1/audio/voices").content, type=_Listing).voices
    except (httpx.HTTPError, msgspec.DecodeError) as error:
        raise BenchError(f"Cannot list the voices of {target.url}: {error}".splitlines()[0]) from None
    models = {}
    for name, grouped in itertools.groupby(voices, lambda voice: voice.model):
        own = list(grouped)
        models[name] = Model(name, [voice for voice in own if voice.language[:2] == own[0].language[:2]][:_MOST_VOICES])
    for spec in local_specs:
        try:
            name = open_card(prepared(spec)).id
        except SetupError as error:
            raise BenchError(str(error)) from None
        if name not in models:
            raise BenchError(f"--local {spec} has nothing to be compared with: the server does not have {name}")
        models[name] = replace(models[name], spec=spec)
    if len(models) > 1:
        models[ALL] = Model(ALL, [model.voices[0] for model in models.values()])
    return models
