"""Finds the checkpoint, on the hub or in a folder, and does the slow work on it once for all processes."""

import logging
from dataclasses import replace
from pathlib import Path

from evenvox.engine.errors import SetupError
from evenvox.engine.models import Source
from evenvox.engine.models.chattts.checkpoint import Folder
from evenvox.engine.models.chattts.layout import CONFIG_FILE, PART_FILES, REPOSITORY, STATISTICS_FILE, TOKENIZER_FILE
from evenvox.engine.models.chattts.speakers import NO_STATISTICS
from evenvox.engine.models.chattts.tokenizer import Tokenizer
from evenvox.engine.models.common import hub

log = logging.getLogger(__name__)

HUB_FILES = [*PART_FILES.values(), CONFIG_FILE, TOKENIZER_FILE, STATISTICS_FILE]


def prepare(source: Source) -> Source:
    if source.seeded:
        log.warning("SEEDED WEIGHTS: ChatTTS runs on random numbers. ITS OUTPUT IS NOISE, fit only for benchmarks.")
    else:
        path = _local(source.name) if source.name else _fetched()
        source, folder = replace(source, name=str(path)), Folder(path)
        for part in ("gpt", "embed", "decoder", "vocos"):
            folder.check(part)
        if folder.statistics() is None:
            log.warning("The default voice is a stand-in, and %s", NO_STATISTICS)
    Tokenizer(source)  # a bad file stops the start here
    return source


def _local(name: str) -> Path:
    folder = Path(name).expanduser().absolute()
    if not (folder / "asset").is_dir():
        raise SetupError(
            f"{folder} has no asset/ in it: write chattts:FOLDER with the folder that holds asset/, "
            f"or chattts alone to fetch {REPOSITORY}"
        )
    return folder


def _fetched() -> Path:
    if folder := hub.cached(REPOSITORY, HUB_FILES):
        return folder
    log.warning("Fetching %s. Its weights are licensed CC BY-NC 4.0: for non-commercial use only.", REPOSITORY)
    return hub.fetch_folder(REPOSITORY, HUB_FILES, "write chattts:FOLDER for a copy")
