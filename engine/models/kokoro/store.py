"""Finds the model and its voices, on the hub or on disk, and keeps its converted weights in the cache."""

import hashlib
import logging
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from evenvox.engine.errors import SetupError
from evenvox.engine.models import Source
from evenvox.engine.models.kokoro.published import LEVELS_DB, REPOSITORY
from evenvox.engine.models.kokoro.voices import Voices
from evenvox.engine.paths import cache_dir

log = logging.getLogger(__name__)

FORMAT = "kokoro-1"
MODEL_FILE = "onnx/model.onnx"
HUB_FILES = [MODEL_FILE, *(f"voices/{name}.bin" for name in LEVELS_DB)]


def prepare(source: Source) -> Source:
    if source.seeded:
        log.warning("SEEDED WEIGHTS: Kokoro runs on random numbers. ITS OUTPUT IS NOISE, fit only for benchmarks.")
    else:
        source = replace(source, name=str(_local(source.name) if source.name else _fetched()))
    Voices(source)  # a bad file stops the start here, before any worker has loaded
    if not source.seeded and not (target := converted(source)).exists():
        from evenvox.engine.models.kokoro.convert import convert

        log.info("Converting %s to %s", source.name, target)
        convert(Path(source.name), target)
    return source


def converted(prepared: Source) -> Path:
    """Keyed by the file's place, size and age, since reading all of it would slow every start."""
    model = Path(prepared.name).resolve()
    key = hashlib.sha256(f"{model} {model.stat().st_size} {model.stat().st_mtime_ns}".encode()).hexdigest()[:16]
    return cache_dir() / FORMAT / f"{key}.safetensors"


def _local(name: str) -> Path:
    path = Path(name).expanduser().absolute()
    for model in (path, path / MODEL_FILE, path / "model.onnx"):
        if model.is_file():
            return model
    raise SetupError(
        f"{path} is neither an .onnx file nor a folder with {MODEL_FILE}; write kokoro alone to fetch {REPOSITORY}"
    )


def _fetched() -> Path:
    from huggingface_hub import snapshot_download

    cached = None
    with suppress(OSError):
        cached = Path(snapshot_download(REPOSITORY, allow_patterns=HUB_FILES, local_files_only=True))
    if cached and all((cached / file).is_file() for file in HUB_FILES):
        return cached / MODEL_FILE
    try:
        return _local(snapshot_download(REPOSITORY, allow_patterns=HUB_FILES))
    except Exception as error:  # the hub's client, its transport and the disk have no error in common
        if cached and (cached / MODEL_FILE).is_file():
            log.warning("Some of Kokoro's voices could not be fetched (%s)", type(error).__name__)
            return cached / MODEL_FILE
        raise SetupError(
            f"cannot fetch {REPOSITORY} ({type(error).__name__}): check the network, or write kokoro:FOLDER for a copy"
        ) from error
