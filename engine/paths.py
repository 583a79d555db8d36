"""Where files go."""

import os
from pathlib import Path


def cache_dir() -> Path:
    """Holds converted weights and compiled code. Everything in it can be made again."""
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("EVENVOX_CACHE") or user_cache / "evenvox")
