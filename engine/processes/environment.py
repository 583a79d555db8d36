"""Settings of the C libraries, which read them once, as they load. The operator's own values win."""

import os

DEFAULTS = {
    # By default an OpenMP thread spins for milliseconds at each barrier. Once another process takes a core, it spins
    # for a thread that is not running, and synthesis on the CPU becomes several times slower.
    "GOMP_SPINCOUNT": "500",
    # Otherwise malloc returns each large tensor to the kernel, and page faults take a sixth of the CPU's time.
    "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(128 * 2**20),
    # oneDNN keeps code for each shape of convolution, at 0.2 MB each. Few shapes come back after their own sentence.
    "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "64",
}


def tune_environment() -> None:
    """Call before torch is imported. Child processes inherit it."""
    for name, value in DEFAULTS.items():
        os.environ.setdefault(name, value)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0))
