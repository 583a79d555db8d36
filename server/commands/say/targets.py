"""Where the results go. Whatever can be wrong with that is found before anything is spoken."""

import itertools
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from evenvox.clients.files.atomic import hidden_name, remove_scratch_files
from evenvox.clients.files.formats import RATES, format_of, kilobit_rates
from evenvox.engine.errors import SetupError
from evenvox.server.commands.say import subtitles
from evenvox.server.commands.say.labels import file_stems
from evenvox.server.commands.say.source import STANDARD_STREAM
from evenvox.server.formats.kinds import require_pyav


@dataclass(frozen=True, slots=True)
class Targets:
    audio_path: Path
    is_folder: bool
    suffix: str
    audio_format: str
    bit_rate: int | None
    subtitles_path: Path | None
    """For a folder, only its suffix counts."""

    @classmethod
    def checked(
        cls,
        output: str | None,
        subtitles_path: Path | None,
        sources: Sequence[Path],
        sample_rate: int | None = None,
        bitrate: str | None = None,
        extension: str | None = None,
    ) -> Self:
        path = Path(output) if output else _unused_name(sources[0] if sources else STANDARD_STREAM)
        is_folder = path != STANDARD_STREAM and (path.is_dir() or (output or "").endswith(os.sep))
        if extension and not is_folder:
            raise SetupError("--format is for a folder, as in -o chapters/; a file's format is that of its extension")
        if is_folder:
            suffix, subtitles_path = f".{(extension or 'mp3').lstrip('.')}", _subtitles_in_folder(subtitles_path)
            if path.exists() and not path.is_dir():
                raise SetupError(f"cannot write {output}: it is not a folder")
            _check(path / f"01{suffix}" if path.exists() else path, ())
        elif path != STANDARD_STREAM:
            suffix = path.suffix
            _check(path, sources)
        elif sys.stdout.isatty():
            raise SetupError("-o - would print audio on the terminal: pipe it to a player, or name a file")
        else:
            suffix = ".wav"
        try:
            audio_format = format_of(path / f"01{suffix}" if is_folder or path == STANDARD_STREAM else path)
        except ValueError as error:
            raise SetupError(str(error) if suffix else f"{error}; for a file a chapter, end it with /") from None
        if subtitles_path and not is_folder:
            _check(subtitles_path, sources)
            if subtitles_path.suffix.lower() not in subtitles.FORMATS:
                raise SetupError(f"cannot write {subtitles_path}: its extension must be {', '.join(subtitles.FORMATS)}")
        require_pyav(audio_format)
        targets = cls(path, is_folder, suffix, audio_format, _bit_rate(bitrate), subtitles_path)
        if sample_rate and targets.rates and sample_rate not in targets.rates:
            raise SetupError(f"--sample-rate must be one of {', '.join(map(str, targets.rates))} for {suffix}")
        if sample_rate or not targets.rates:
            targets.check_bit_rate(sample_rate or 0)
        return targets

    @property
    def rates(self) -> tuple[int, ...]:
        """Those that its format can carry. Empty if any will do."""
        return RATES.get(self.audio_format, ())

    @property
    def work_folder(self) -> Path | None:
        if self.audio_path == STANDARD_STREAM:
            return None
        path = self.audio_path.resolve() if self.audio_path.is_symlink() else self.audio_path
        return path / ".evenvox.resume" if self.is_folder else path.with_name(f"{hidden_name(path)}.resume")

    def check_bit_rate(self, sample_rate: int) -> None:
        allowed = kilobit_rates(self.audio_format, sample_rate)
        if self.bit_rate is None or self.bit_rate // 1000 in allowed:
            return
        if not allowed:
            raise SetupError(f"--bitrate is for MP3, AAC and Opus, not for {self.suffix}")
        choice = f"from {allowed[0]} to {allowed[-1]}" if isinstance(allowed, range) else f"one of {str(allowed)[1:-1]}"
        raise SetupError(f"--bitrate must be {choice} (kbit/s) for {self.suffix} at {sample_rate} Hz")

    def files(self, titles: Sequence[str]) -> list[tuple[Path, Path | None]]:
        """Each audio file, with its subtitles."""
        if not self.is_folder:
            return [(self.audio_path, self.subtitles_path)]
        stems, also = (self.audio_path / stem for stem in file_stems(titles)), self.subtitles_path
        return [(Path(f"{stem}{self.suffix}"), also and Path(f"{stem}{also.suffix}")) for stem in stems]

    @contextmanager
    def prepared(self, titles: Sequence[str], sources: Sequence[Path]) -> Iterator[None]:
        """Makes the folder, if it is one. A new one that stays empty is removed."""
        is_new = self.is_folder and not self.audio_path.exists()
        if is_new:
            self.audio_path.mkdir(exist_ok=True)
        try:
            for path in self._paths(titles) if self.is_folder else ():
                _check(path, sources)
            yield
        finally:
            if is_new:
                with suppress(OSError):
                    self.audio_path.rmdir()

    def remove_leftovers(self, titles: Sequence[str]) -> None:
        """Of a run that was killed. The caller must hold the work folder."""
        if self.is_folder and not any(self.audio_path.glob(".*.partial")):
            return  # rather than list the folder once for each chapter
        for path in map(Path.resolve, self._paths(titles)):
            remove_scratch_files(path.parent, of=path)

    def _paths(self, titles: Sequence[str]) -> list[Path]:
        return [path for pair in self.files(titles) for path in pair if path]


def _unused_name(source: Path) -> Path:
    stem = "speech" if source == STANDARD_STREAM else source.stem
    extension = ".m4b" if source.suffix.lower() == ".epub" else ".wav"
    suffixes = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    return next(path for suffix in suffixes if not os.path.lexists(path := Path(f"{stem}{suffix}{extension}")))


def _subtitles_in_folder(choice: Path | None) -> Path | None:
    if choice and (suffix := f".{str(choice).lstrip('.').lower()}") not in subtitles.FORMATS:
        raise SetupError("with a folder, each chapter gets subtitles of its own: write --subtitles srt or vtt")
    return choice and Path(f"chapter{suffix}")


def _bit_rate(text: str | None) -> int | None:
    if text is None:
        return None
    if not (digits := text.lower().removesuffix("k")).isdecimal() or len(digits) > 6:
        raise SetupError(f"--bitrate takes kilobits a second, such as 64k, not {text[:100]!r}")
    is_in_bits = digits == text and int(digits) >= 1000  # as FFmpeg takes it
    return int(digits) if is_in_bits else 1000 * int(digits)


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
