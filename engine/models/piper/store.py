"""Finds a voice by name or path, and keeps its converted weights in the cache."""

import hashlib
import logging
import re
from dataclasses import replace
from pathlib import Path

from evenvox.engine.errors import SetupError
from evenvox.engine.models import DEFAULT_SPEC, Source, hub
from evenvox.engine.models.piper.config import FORMAT
from evenvox.engine.paths import cache_dir

log = logging.getLogger(__name__)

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
        target = _cached(path.stem, _digest(path, settings))
        return target if target.exists() else _convert(path, settings, target)
    if not (parts := HUB_NAME.fullmatch(name)):
        raise SetupError(
            f"{name!r} is neither a Piper voice's name, such as en_US-ljspeech-medium, nor an .onnx or .safetensors "
            "file; `evenvox voices` lists the names"
        )
    target = _cached(name, "hub")
    if target.exists():
        return target
    file = "{language}/{locale}/{speaker}/{quality}/{name}.onnx".format(name=name, **parts.groupdict())
    settings = download(f"{file}.json")
    return _convert(download(file), settings, target)


def download(file: str) -> Path:
    return hub.fetch_file(REPOSITORY, file, "the name against `evenvox voices`")


def _settings_beside(model: Path) -> Path:
    settings = model.with_name(f"{model.name}.json")
    if not model.is_file():
        raise SetupError(f"{model} does not exist")
    if not settings.is_file():
        raise SetupError(f"{settings} does not exist: a Piper voice needs its .onnx.json beside it")
    return settings


def _digest(*files: Path) -> str:
    """Keys a local voice by content, so that a retrained one under the same name is converted again."""
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


def _cached(stem: str, origin: str) -> Path:
    return cache_dir() / FORMAT / origin / f"{stem}.safetensors"


def _convert(model: Path, settings: Path, target: Path) -> Path:
    from evenvox.engine.models.piper.convert import convert

    log.info("Converting %s to %s", model.name, target)
    target.parent.mkdir(parents=True, exist_ok=True)
    convert(model, settings, target)
    return target
