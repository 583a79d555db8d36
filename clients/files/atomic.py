"""A file is replaced whole, or not at all."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def written_atomically(path: Path) -> Iterator[Path]:
    """An empty file that replaces `path`, or what it links to, if the block succeeds, and is removed otherwise."""
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise OSError(errno.EINVAL, "Not a regular file", str(path))
    scratch = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.partial")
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


def remove_scratch_files(folder: Path) -> None:
    """Those that killed writers left. The caller must know that no writer is at work."""
    for scratch in folder.glob(".*.partial"):
        scratch.unlink()
