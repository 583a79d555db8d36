"""Finds the checkpoint, on the hub or in a folder, and does the slow work on it once for all processes."""

import logging
import re
from dataclasses import replace
from pathlib import Path

from evenvox.engine.errors import SetupError
from evenvox.engine.models import Source
from evenvox.engine.models.common import hub
from evenvox.engine.models.common.checkpoints import printable
from evenvox.engine.models.qwen3_tts.checkpoint import Folder, open_checkpoint
from evenvox.engine.models.qwen3_tts.layout import CODEC_FILE, FILES, MODEL_FILE
from evenvox.engine.models.qwen3_tts.published import DEFAULT_REPOSITORY, REPOSITORIES

log = logging.getLogger(__name__)


def prepare(source: Source) -> Source:
    source = _located(source, source.name or DEFAULT_REPOSITORY)
    checkpoint = open_checkpoint(source)
    if isinstance(checkpoint, Folder):
        checkpoint.check(MODEL_FILE)
        checkpoint.check(CODEC_FILE)
    else:
        log.warning("SEEDED WEIGHTS: Qwen3-TTS runs on random numbers. ITS OUTPUT IS NOISE, fit only for benchmarks.")
    checkpoint.tokenizer()
    if checkpoint.config.kind == "base" and not (source.voices or checkpoint.spare_voices()):
        raise SetupError("a Base checkpoint of Qwen3-TTS has no voices of its own: put a recording in --voices FOLDER")
    return source


def _located(source: Source, name: str) -> Source:
    if (folder := Path(name).expanduser()).is_dir():
        return replace(source, name=str(folder.absolute()), title=folder.resolve().name)
    if source.seeded:
        if name not in REPOSITORIES:
            known = ", ".join(REPOSITORIES)
            raise SetupError(
                printable(f"--seeded-weights needs the shapes of {name}: name a folder, or one of {known}")
            )
        return replace(source, name=name, title=name)
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
        raise SetupError(printable(f"{name} is neither a folder nor a repository such as {DEFAULT_REPOSITORY}"))
    if not (fetched := hub.cached(name, FILES)):
        log.info("Fetching %s", name)
        fetched = hub.fetch_folder(name, FILES, "write qwen3-tts:FOLDER for a copy")
    return replace(source, name=str(fetched), title=name)
