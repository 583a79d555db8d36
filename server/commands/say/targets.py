"""Where the results go. Whatever can be wrong with that is found before anything is spoken."""

import itertools
import os
import sys
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from evenvox.engine.errors import SetupError
from evenvox.server.commands.say import audio, subtitles
from evenvox.server.commands.say.source import STANDARD_STREAM
from evenvox.server.formats import KINDS, Format
from evenvox.server.formats.kinds import require_pyav
from evenvox.server.formats.plain import CONVERTERS


@dataclass(frozen=True, slots=True)
class Targets:
    audio_path: Path
    audio_format: Format
    subtitles_path: Path | None

    @classmethod
    def checked(
        cls, audio_path: Path | None, subtitles_path: Path | None, source: Path | None, sample_rate: int | None
    ) -> Self:
        audio_path = audio_path or _unused_name(source.stem if source and source != STANDARD_STREAM else "speech")
        if audio_path != STANDARD_STREAM:
            _check(audio_path, audio.FORMATS, source)
        elif sys.stdout.isatty():
            raise SetupError("-o - would print audio on the terminal: pipe it to a player, or name a file")
        if subtitles_path:
            _check(subtitles_path, subtitles.FORMATS, source)
        audio_format = audio.FORMATS[audio_path.suffix.lower() or ".wav"]
        if audio_format not in CONVERTERS:
            require_pyav(audio_format)
        if sample_rate and (rates := KINDS[audio_format].rates) and sample_rate not in rates:
            raise SetupError(f"--sample-rate must be one of {', '.join(map(str, rates))} for {audio_path.suffix}")
        return cls(audio_path, audio_format, subtitles_path)


def _unused_name(stem: str) -> Path:
    suffixes = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    return next(path for suffix in suffixes if not os.path.lexists(path := Path(f"{stem}{suffix}.wav")))


def _check(path: Path, extensions: Collection[str], source: Path | None) -> None:
    folder = path.resolve().parent
    if source and source.exists() and path.exists() and path.samefile(source):
        problem = "it is the input"
    elif path.exists() and not path.is_file():
        problem = "it is not a regular file"
    elif path.suffix.lower() not in extensions:
        problem = f"its extension must be one of {', '.join(extensions)}"
    elif not folder.is_dir():
        problem = f"there is no folder {folder}"
    elif not os.access(folder, os.W_OK | os.X_OK):
        problem = f"the folder {folder} is not writable"
    else:
        return
    raise SetupError(f"cannot write {path}: {problem}")
