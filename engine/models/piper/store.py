"""Finds a voice by name or path, and keeps its converted weights in the cache."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec

from evenvox.engine.errors import SetupError, nearest_names
from evenvox.engine.models import DEFAULT_SPEC, Source
from evenvox.engine.models.common import cache, hub
from evenvox.engine.models.common.checkpoints import printable
from evenvox.engine.models.common.voice_folder import blaming_voice, is_kind, same_name
from evenvox.engine.models.piper.catalogue import UNSUPPORTED, Offer
from evenvox.engine.models.piper.config import FORMAT
from evenvox.engine.models.piper.names import parts_of, unknown_voice

REPOSITORY = "rhasspy/piper-voices"
CONVERTED = ".safetensors"
KINDS = (CONVERTED, ".onnx", ".onnx.json")


def prepare(source: Source) -> Source:
    return replace(source, name=str(_converted(source.name or DEFAULT_SPEC.partition(":")[2])))


def _converted(name: str) -> Path:
    """The converted file for a voice on the hub, a local `.onnx`, or a converted file itself."""
    path = Path(name).expanduser().absolute()
    if path.suffix == CONVERTED:
        return path
    if path.suffix == ".onnx":
        return _converted_export(path.stem, path, settings_beside(path))
    if not parts_of(name):
        raise _mistyped(name) or SetupError(
            f"{name!r} is neither a Piper voice's name, such as en_US-ljspeech-medium, nor an .onnx or .safetensors "
            "file; `evenvox voices` lists the names"
        )
    try:
        return cache.filled(fetched_path(name), lambda: convert_published(name))
    except SetupError as error:
        from huggingface_hub.errors import EntryNotFoundError

        if isinstance(error.__cause__, EntryNotFoundError) and (mistyped := _mistyped(name)):
            raise mistyped from error
        raise


def _mistyped(name: str) -> SetupError | None:
    """Asked only after a failure, since the hub may have a voice before its catalogue does."""
    with suppress(SetupError):
        names = [offer.key for offer in read_catalogue()]
        if name not in (*names, *UNSUPPORTED) and nearest_names(name, names):
            return unknown_voice(name, names)
    return None


def converted_from(name: str, files: list[Path]) -> Path:
    """For a voice's files in `--voices`. The result is in the cache, where nobody changes it under a worker."""
    match sorted(files, key=lambda path: is_kind(path, ".json")):
        case [model, settings] if is_kind(model, ".onnx") and is_kind(settings, ".json"):
            return _converted_export(name, model, settings)
        case [model] if is_kind(model, ".onnx"):
            return _converted_export(name, model, settings_beside(model))
        case [path] if is_kind(path, CONVERTED):
            return cache.derived(FORMAT, [path], lambda: _checked(path), name)
        case [settings]:
            raise SetupError(printable(f"{settings} has no {name}.onnx beside it"))
    raise same_name(files)


def fetched_path(name: str) -> Path:
    return cache.location(FORMAT, "hub", name)


def fetched_folder() -> Path:
    return fetched_path("any").parent.absolute()


def convert_published(name: str) -> bytes:
    locale, speaker, quality = name.split("-")
    file = f"{locale.partition('_')[0]}/{locale}/{speaker}/{quality}/{name}.onnx"
    return _convert(download(f"{file}.json"), download(file))


def read_catalogue() -> list[Offer]:
    path = download("voices.json")
    try:
        offers = msgspec.json.decode(path.read_bytes(), type=dict[str, Offer]).values()
    except msgspec.DecodeError as error:
        raise SetupError(f"{path} is not the catalogue of Piper's voices: {error}") from error
    usable = (offer for offer in offers if parts_of(offer.key) and offer.key not in UNSUPPORTED)
    return sorted(usable, key=lambda offer: offer.key)


def download(file: str) -> Path:
    return hub.fetch_file(REPOSITORY, file, "the name against `evenvox voices`")


def _converted_export(name: str, model: Path, settings: Path) -> Path:
    with blaming_voice(model):
        return cache.derived(FORMAT, [model, settings], lambda: _convert(settings, model), name)


def settings_beside(model: Path) -> Path:
    settings = model.with_name(f"{model.name}.json")
    if not model.is_file():
        raise SetupError(f"{model} does not exist")
    if not settings.is_file():
        raise SetupError(printable(f"{settings} does not exist: a Piper voice needs its .onnx.json beside it"))
    return settings


def _convert(settings: Path, model: Path) -> bytes:
    from evenvox.engine.models.piper.convert import convert

    return convert(model, settings)


def _checked(path: Path) -> bytes:
    from evenvox.engine.models.piper.convert import checked

    return checked(path)
