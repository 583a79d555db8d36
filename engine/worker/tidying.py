"""Gives back what an idle worker on a CPU does not need."""

import ctypes
import gc
import mmap

import psutil

SEGMENTS_PER_TRIM = 100  # seldom while it is in use, because the next batches must fault their memory in again
QUIET_SECONDS = 2.0

_libc = ctypes.CDLL(None)


class Tidying:
    """Tensors leave holes in the heap, which would otherwise stay at the busiest moment's size."""

    def __init__(self, now: float) -> None:
        self._uses, self._used_at = 1, now

    def note_use(self, now: float) -> None:
        self._uses, self._used_at = self._uses + 1, now

    def while_idle(self, now: float) -> None:
        if self._uses >= SEGMENTS_PER_TRIM or (self._uses and now - self._used_at > QUIET_SECONDS):
            self._uses = 0
            gc.collect()  # a voice that has left is held by its own layers
            _libc.malloc_trim(0)


def unmap_files() -> None:
    """Much was read only to start: torch's initialisers, and the weights that packed copies stand in for.

    The pages stay in the kernel's cache until it needs the room, and those that speech uses come back from there.
    Call it only while no other thread maps files, or an address could be another's by the time it is used.
    """
    for region in psutil.Process().memory_maps(grouped=False):
        is_constant = "w" not in region.perms or region.path.endswith(".safetensors")
        if (
            region.path.startswith("/")
            and region.perms.endswith("p")
            and is_constant
            and not (region.anonymous or region.swap)
        ):
            start, end = (int(address, 16) for address in region.addr.split("-"))
            _libc.madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), mmap.MADV_DONTNEED)
