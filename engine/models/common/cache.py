"""What is slow to make from a model's files is made once, and kept as safetensors with a checksum beside it."""

import hashlib
import logging
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock
from safetensors import SafetensorError, safe_open

from evenvox.clients.files.atomic import remove_scratch_files, written_atomically
from evenvox.engine.errors import SetupError
from evenvox.engine.paths import cache_dir

log = logging.getLogger(__name__)


def derived(kind: str, sources: Sequence[Path], make: Callable[[], bytes], *name: str) -> Path:
    """What `make` makes of `sources`. It is made again when their content changes, and not when they move.

    `kind` is its folder, and must change whenever `make` does.
    """
    return filled(location(kind, key_of(sources), *name), make)


def key_of(sources: Sequence[Path]) -> str:
    return hashlib.sha256(b"".join(map(_checksum, sources))).hexdigest()[:16]


def location(*parts: str) -> Path:
    return cache_dir() / f"{Path(*parts)}.safetensors"


def filled(path: Path, make: Callable[[], bytes]) -> Path:
    """`path`, written from `make` if it is missing or damaged."""
    if not is_whole(path):
        with _only_writer(path.parent):
            if not is_whole(path):  # another server may have made it while we waited
                if path.exists():
                    log.warning("%s is damaged, and will be made again", path)
                _write(path, make())
                log.info("Wrote %s", path)
    return path


def is_whole(path: Path) -> bool:
    """A file that was copied here without its checksum is held only to the length in its header."""
    try:
        with safe_open(path, "numpy"):
            return not _checksum_file(path).exists() or _checksum_file(path).read_bytes() == _checksum(path)
    except (OSError, SafetensorError):
        return False


def _write(path: Path, content: bytes) -> None:
    """In this order, so that no interruption pairs a file with another's checksum."""
    with _writing_to(path.parent):
        path.unlink(missing_ok=True)
        _checksum_file(path).unlink(missing_ok=True)
        with written_atomically(path) as scratch:
            scratch.write_bytes(content)
        with written_atomically(_checksum_file(path)) as scratch:
            scratch.write_bytes(_checksum(path))


def _checksum(path: Path) -> bytes:
    """Every start reads whole models for this, and it guards against accidents only, so it is a CRC."""
    crc = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            crc = zlib.crc32(block, crc)
        return b"%08x %d\n" % (crc, file.tell())


def _checksum_file(path: Path) -> Path:
    return path.with_suffix(".crc32")


@contextmanager
def _only_writer(folder: Path) -> Iterator[None]:
    with ExitStack() as held:
        with _writing_to(folder):
            held.enter_context(FileLock(folder / ".lock"))
        remove_scratch_files(folder)
        yield


@contextmanager
def _writing_to(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SetupError(f"cannot write to {folder} ({error.strerror}): set EVENVOX_CACHE to another folder") from error
