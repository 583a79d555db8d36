"""Finds the model and its voices, on the hub or on disk."""

import logging
from dataclasses import replace
from pathlib import Path

from evenvox.engine.errors import SetupError
from evenvox.engine.models import Source
from evenvox.engine.models.common import hub
from evenvox.engine.models.kokoro import dictionaries
from evenvox.engine.models.kokoro.checkpoint import Export
from evenvox.engine.models.kokoro.published import LEVELS_DB, REPOSITORY
from evenvox.engine.models.kokoro.voice_files import given_voices
from evenvox.engine.models.kokoro.voices import Voices

log = logging.getLogger(__name__)

MODEL_FILE = "onnx/model.onnx"
VOICE_FILES = {name: f"voices/{name}.bin" for name in LEVELS_DB}


def prepare(source: Source) -> Source:
    if source.seeded:
        log.warning("SEEDED WEIGHTS: Kokoro runs on random numbers. ITS OUTPUT IS NOISE, fit only for benchmarks.")
        return source
    model = _local(source.name) if source.name else _fetched(source)
    source = replace(source, name=str(model))
    Voices(source)  # a bad file of its own stops the start here, before any worker has loaded
    Export(model).converted()
    dictionaries.prepare([model.parent, model.parent.parent, *([Path(source.voices)] if source.voices else [])])
    return source


def _local(name: str) -> Path:
    path = Path(name).expanduser().absolute()
    for model in (path, path / MODEL_FILE, path / "model.onnx"):
        if model.is_file():
            return model
    raise SetupError(
        f"{path} is neither an .onnx file nor a folder with {MODEL_FILE}; write kokoro alone to fetch {REPOSITORY}"
    )


def _fetched(source: Source) -> Path:
    """Voices that `--voices` has are not asked for, so that a start needs no network where a mirror lacks them."""
    given = given_voices(source)
    files = [MODEL_FILE, *(file for name, file in VOICE_FILES.items() if name not in given)]
    try:
        folder = hub.cached(REPOSITORY, files) or hub.fetch_folder(REPOSITORY, files, "write kokoro:FOLDER for a copy")
    except SetupError as error:
        if not (partial := hub.cached(REPOSITORY, [MODEL_FILE])):
            raise
        log.warning("%s", error)
        folder = partial
    model = _local(str(folder))
    if missing := sum(not (folder / file).is_file() for file in files):
        log.warning("%d of Kokoro's %d voices could not be fetched from %s", missing, len(VOICE_FILES), REPOSITORY)
    return model
