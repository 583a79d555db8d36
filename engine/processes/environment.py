"""Settings of Python and the C libraries, which read them once, as they load. The operator's own values win."""

import os
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from evenvox.engine.paths import cache_dir

DEFAULTS = {
    # By default an OpenMP thread spins for milliseconds at each barrier. Once another process takes a core, it spins
    # for a thread that is not running, and synthesis on the CPU becomes several times slower.
    "GOMP_SPINCOUNT": "500",
    # Otherwise malloc returns each large tensor to the kernel, and page faults take a sixth of the CPU's time.
    "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(128 * 2**20),
    "MALLOC_ARENA_MAX": "1",  # or each thread would keep free memory of its own
    "MKL_DISABLE_FAST_MM": "1",  # or MKL would, where an idle worker cannot give it back
    # oneDNN keeps code for each shape of convolution, at 0.2 MB each. Few shapes come back after their own sentence.
    "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "128",
    "LRU_CACHE_CAPACITY": "1",  # PyTorch's own cache of the same, which would keep a thousand
}


def tune_environment() -> None:
    """Call before torch is imported. Child processes inherit it."""
    for name, value in DEFAULTS.items():
        os.environ.setdefault(name, value)
    if settings := _bytecode_settings():
        os.environ.update(settings)
        sys.pycache_prefix, sys.dont_write_bytecode = settings["PYTHONPYCACHEPREFIX"], False


def child_environment() -> dict[str, str]:
    """For a program that has not called `tune_environment` too."""
    return DEFAULTS | os.environ | _bytecode_settings()


def _bytecode_settings() -> dict[str, str]:
    """uv installs none. Where Python may not add it either, as in many images, every start would compile torch anew."""
    torch = find_spec("torch")
    if sys.pycache_prefix or not (torch and torch.cached) or Path(torch.cached).exists():
        return {}
    if sys.dont_write_bytecode or not os.access(Path(torch.cached).parents[1], os.W_OK):
        with suppress(OSError, RuntimeError):  # there may be no home
            (folder := cache_dir().absolute() / "bytecode").mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return {"PYTHONPYCACHEPREFIX": str(folder), "PYTHONDONTWRITEBYTECODE": ""}
    return {}


def usable_cores() -> int:
    return len(os.sched_getaffinity(0))
