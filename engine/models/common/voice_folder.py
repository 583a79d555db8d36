"""The files in `--voices`, a voice at a time. One that cannot be used costs only its own voice."""

import os
from collections.abc import Callable, Collection, Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import TypeVar

from evenvox.engine.errors import SetupError
from evenvox.engine.models import Source, Stamp
from evenvox.engine.models.common.checkpoints import blaming, printable

Voice = TypeVar("Voice")


def stamps_in(folder: str | Path) -> list[Stamp]:
    """Hidden files are left out, as editors and copying programs use them for unfinished work."""
    stamps = []
    for path in sorted(Path(folder).expanduser().absolute().iterdir()):
        if not path.name.startswith("."):
            with suppress(FileNotFoundError):
                stamps.append(Stamp.of(path))
    return stamps


class VoiceFolder:
    def __init__(self, stamps: Iterable[Stamp]) -> None:
        self._stamps = {stamp.path: stamp for stamp in stamps}
        self.used: list[Stamp] = []
        self.problems: dict[Path, str] = {}
        """A line for each file that could not be used. Those of one voice have the same."""

    @classmethod
    def of(cls, source: Source) -> "VoiceFolder":
        """Without the files that have changed since they were checked, as encoding one would take torch."""
        if source.files is not None:
            return cls(stamp for stamp in source.files if stamp.is_current)
        with blaming_voice(Path(source.voices or os.curdir)):
            return cls(stamps_in(source.voices) if source.voices else ())

    def read(self, kinds: Collection[str], read: Callable[[str, list[Path]], Voice | None]) -> dict[str, Voice]:
        """`read` gets each name, and its files that end in one of `kinds`. It returns None for another model's."""
        by_name: dict[str, list[Path]] = {}
        for path in self._stamps:
            if (kind := next((kind for kind in kinds if is_kind(path, kind)), None)) and path.is_file():
                by_name.setdefault(printable(path.name[: -len(kind)]), []).append(path)
        voices = {}
        for name, paths in by_name.items():
            try:
                if (voice := read(name, paths)) is not None:
                    voices[name] = voice
                    self.used += [self._stamps[path] for path in paths]
            except SetupError as error:
                self.problems |= dict.fromkeys(paths, str(error))
        return voices

    def stamps_of(self, paths: Iterable[Path]) -> tuple[Stamp, ...]:
        return tuple(self._stamps[path] for path in paths)


def is_kind(path: Path, *kinds: str) -> bool:
    return path.name.lower().endswith(kinds)


def same_name(files: Iterable[Path]) -> SetupError:
    return SetupError(printable(f"{' and '.join(map(str, files))} would be voices of the same name: rename one"))


def blaming_voice(path: Path) -> AbstractContextManager[None]:
    return blaming(path, "cannot be used as a voice")
