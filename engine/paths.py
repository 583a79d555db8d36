"""Where files go, and how they get there."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def cache_dir() -> Path:
    """Holds converted weights and compiled code. Everything in it can be made again."""
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("EVENVOX_CACHE") or user_cache / "evenvox")


@contextmanager
def written_atomically(path: Path) -> Iterator[Path]:
    """A scratch path that replaces `path` if the block succeeds, and is removed otherwise."""
    scratch = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield scratch
        with scratch.open("rb") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def remove_scratch_files(folder: Path) -> None:
    """Those that killed writers left. The caller must know that no writer is at work."""
    for scratch in folder.glob(".*.partial"):
        scratch.unlink()
