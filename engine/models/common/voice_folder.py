"""The files in `--voices`, a voice at a time. One that cannot be used costs only its own voice."""

import os
from collections.abc import Callable, Collection, Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import TypeVar

from evenvox.engine.errors import SetupError
from evenvox.engine.models import Source, Stamp
from evenvox.engine.models.common.checkpoints import blaming, first_line, printable

Voice = TypeVar("Voice")

MAX_FILE_BYTES = 2**29  # four of the largest voices. Files are read whole, so another program's model could fill memory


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
        self.welcome: set[str] = set()
        """The names of files that a model has a use for, though they are not voices."""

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
            if (kind := next((kind for kind in kinds if is_kind(path, kind)), None)) and os.path.isfile(path):  # noqa: PTH113
                by_name.setdefault(printable(path.name[: -len(kind)]), []).append(path)
        voices = {}
        for name, paths in by_name.items():
            try:
                self._check_sizes(paths)
                if (voice := read(name, paths)) is not None:
                    voices[name] = voice
                    self.used += [self._stamps[path] for path in paths]
            except SetupError as error:
                self.problems |= dict.fromkeys(paths, str(error))
            except Exception as error:  # a parser's surprise must not cost the other voices, or a start
                cause = f"{type(error).__name__}: {first_line(error)}"
                problem = f"cannot read {paths[0]} ({cause}): if the file is sound, the fault is Evenvox's"
                self.problems |= dict.fromkeys(paths, printable(problem))
        return voices

    def stamps_of(self, paths: Iterable[Path]) -> tuple[Stamp, ...]:
        return tuple(self._stamps[path] for path in paths)

    def _check_sizes(self, paths: list[Path]) -> None:
        for path in paths:
            if self._stamps[path].size > MAX_FILE_BYTES:
                raise SetupError(printable(f"{path} is not a voice: it has over {MAX_FILE_BYTES // 2**20} MiB"))


def is_kind(path: Path, *kinds: str) -> bool:
    return path.name.lower().endswith(kinds)


def same_name(files: Iterable[Path]) -> SetupError:
    return SetupError(printable(f"{' and '.join(map(str, files))} would be voices of the same name: rename one"))


def blaming_voice(path: Path) -> AbstractContextManager[None]:
    return blaming(path, "cannot be used as a voice")
