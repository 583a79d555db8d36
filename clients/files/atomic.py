"""A file is replaced whole, or not at all."""

import errno
import glob
import os
import secrets
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def written_atomically(path: Path) -> Iterator[Path]:
    """An empty file that replaces `path`, or what it links to, if the block succeeds, and is removed otherwise."""
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise OSError(errno.EINVAL, "Not a regular file", str(path))
    scratch = target.with_name(f"{hidden_name(target)}.{secrets.token_hex(4)}.partial")
    try:
        scratch.touch()
        with suppress(FileNotFoundError):
            shutil.copymode(target, scratch)
        yield scratch
        with scratch.open("r+b") as file:
            os.fsync(file.fileno())
        if target.exists() and not target.stat().st_size:
            shutil.copyfile(scratch, target)  # it has nothing to lose, and may be a temporary file that is held open
        else:
            scratch.replace(target)
    except OSError as error:
        if error.filename == str(scratch):
            error.filename = str(path)
        raise
    finally:
        scratch.unlink(missing_ok=True)


def hidden_name(path: Path) -> str:
    """How the names of its work files begin. It leaves room for more, and is its own even where it is cut short."""
    return f".{path.name}" if len(path.name) <= 50 else f".{path.name[:50]}~{zlib.crc32(os.fsencode(path.name)):08x}"


def remove_scratch_files(folder: Path, of: Path | None = None) -> None:
    """Those that killed writers left, of any file or of one. The caller must know that no such writer is at work."""
    for scratch in folder.glob(f"{glob.escape(hidden_name(of))}.{'?' * 8}.partial" if of else ".*.partial"):
        scratch.unlink()
