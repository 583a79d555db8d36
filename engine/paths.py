"""Where files go, and how they get there."""

import os
from pathlib import Path

from evenvox.clients.files.atomic import remove_scratch_files, written_atomically

__all__ = ["cache_dir", "remove_scratch_files", "written_atomically"]


def cache_dir() -> Path:
    """Holds converted weights and compiled code. Everything in it can be made again."""
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("EVENVOX_CACHE") or user_cache / "evenvox")
