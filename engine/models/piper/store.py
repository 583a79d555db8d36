"""Finds a voice by name or path, and keeps its converted weights in the cache."""

import re
from dataclasses import replace
from pathlib import Path

from evenvox.engine.errors import SetupError
from evenvox.engine.models import DEFAULT_SPEC, Source
from evenvox.engine.models.common import cache, hub
from evenvox.engine.models.piper.config import FORMAT

REPOSITORY = "rhasspy/piper-voices"
HUB_NAME = re.compile(r"(?P<locale>(?P<language>[a-z]+)_[A-Z]+)-(?P<speaker>\w+)-(?P<quality>\w+)")


def prepare(source: Source) -> Source:
    return replace(source, name=str(_converted(source.name or DEFAULT_SPEC.partition(":")[2])))


def _converted(name: str) -> Path:
    """The converted file for a voice on the hub, a local `.onnx`, or a converted file itself."""
    path = Path(name).expanduser().absolute()
    if path.suffix == ".safetensors":
        return path
    if path.suffix == ".onnx":
        settings = _settings_beside(path)
        return cache.derived(FORMAT, [path, settings], lambda: _convert(settings, path), path.stem)
    if not (parts := HUB_NAME.fullmatch(name)):
        raise SetupError(
            f"{name!r} is neither a Piper voice's name, such as en_US-ljspeech-medium, nor an .onnx or .safetensors "
            "file; `evenvox voices` lists the names"
        )
    file = "{language}/{locale}/{speaker}/{quality}/{name}.onnx".format(name=name, **parts.groupdict())
    return cache.filled(cache.location(FORMAT, "hub", name), lambda: _convert(download(f"{file}.json"), download(file)))


def download(file: str) -> Path:
    return hub.fetch_file(REPOSITORY, file, "the name against `evenvox voices`")


def _settings_beside(model: Path) -> Path:
    settings = model.with_name(f"{model.name}.json")
    if not model.is_file():
        raise SetupError(f"{model} does not exist")
    if not settings.is_file():
        raise SetupError(f"{settings} does not exist: a Piper voice needs its .onnx.json beside it")
    return settings


def _convert(settings: Path, model: Path) -> bytes:
    from evenvox.engine.models.piper.convert import convert

    return convert(model, settings)
