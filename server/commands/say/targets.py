"""Where the results go. Whatever can be wrong with that is found before anything is spoken."""

import itertools
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from evenvox.clients.files.formats import RATES, format_of
from evenvox.engine.errors import SetupError
from evenvox.server.commands.say import subtitles
from evenvox.server.commands.say.source import STANDARD_STREAM
from evenvox.server.formats.kinds import require_pyav


@dataclass(frozen=True, slots=True)
class Targets:
    audio_path: Path
    rates: tuple[int, ...]
    """Those that its format can carry. Empty if any will do."""
    subtitles_path: Path | None

    @classmethod
    def checked(
        cls, audio_path: Path | None, subtitles_path: Path | None, sources: Sequence[Path], sample_rate: int | None
    ) -> Self:
        first = sources[0] if sources else STANDARD_STREAM
        audio_path = audio_path or _unused_name("speech" if first == STANDARD_STREAM else first.stem)
        audio_format = "wav"
        if audio_path != STANDARD_STREAM:
            _check(audio_path, sources)
            try:
                audio_format = format_of(audio_path)
            except ValueError as error:
                raise SetupError(str(error)) from None
        elif sys.stdout.isatty():
            raise SetupError("-o - would print audio on the terminal: pipe it to a player, or name a file")
        if subtitles_path:
            _check(subtitles_path, sources)
            if subtitles_path.suffix.lower() not in subtitles.FORMATS:
                raise SetupError(f"cannot write {subtitles_path}: its extension must be {', '.join(subtitles.FORMATS)}")
        require_pyav(audio_format)
        rates = RATES.get(audio_format, ())
        if sample_rate and rates and sample_rate not in rates:
            raise SetupError(f"--sample-rate must be one of {', '.join(map(str, rates))} for {audio_path.suffix}")
        return cls(audio_path, rates, subtitles_path)


def _unused_name(stem: str) -> Path:
    suffixes = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    return next(path for suffix in suffixes if not os.path.lexists(path := Path(f"{stem}{suffix}.wav")))


def _check(path: Path, sources: Sequence[Path]) -> None:
    folder = path.resolve().parent
    if path.exists() and any(source.exists() and path.samefile(source) for source in sources):
        problem = "it is an input"
    elif path.exists() and not path.is_file():
        problem = "it is not a regular file"
    elif not folder.is_dir():
        problem = f"there is no folder {folder}"
    elif not os.access(folder, os.W_OK | os.X_OK):
        problem = f"the folder {folder} is not writable"
    else:
        return
    raise SetupError(f"cannot write {path}: {problem}")
