"""Audio to a path, in the format that its extension names: all of it, or else nothing."""

import itertools
import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

from evenvox.clients.files.atomic import written_atomically
from evenvox.clients.files.formats import RATES, format_of, nearest_rate
from evenvox.clients.files.tags import Tags
from evenvox.clients.files.writer import BLOCK_BYTES, MAX_THREADS
from evenvox.clients.files.writers import open_writer

_WRITE_BACK_BYTES = 2**25


def save(path: str | os.PathLike[str], pcm: bytes, sample_rate: int) -> None:
    """A rate that the format cannot carry becomes the next one up."""
    rate = nearest_rate(RATES.get(format_of(Path(path)), ()), sample_rate)
    blocks = (pcm[start : start + BLOCK_BYTES] for start in range(0, len(pcm), BLOCK_BYTES))
    with saving(Path(path), rate) as write:
        for block in blocks if rate == sample_rate else _resampled(blocks, sample_rate, rate):
            write(block)


@contextmanager
def saving(
    path: Path, sample_rate: int, bit_rate: int | None = None, tags: Tags | None = None
) -> Iterator[Callable[[bytes], None]]:
    """Takes audio as it comes, at a rate that the format can carry."""
    audio_format = format_of(path)
    with (
        written_atomically(path) as scratch,
        scratch.open("r+b", BLOCK_BYTES) as file,
        ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_THREADS), "encode-section") as threads,
        closing(open_writer(file, audio_format, sample_rate, threads, bit_rate, tags)) as writer,
    ):
        unsynced_bytes = 0

        def write(pcm: bytes) -> None:
            nonlocal unsynced_bytes
            writer.write(pcm)
            unsynced_bytes += len(pcm)
            if sys.platform == "linux" and unsynced_bytes > _WRITE_BACK_BYTES:
                # Sets the disk to work now, so that the final sync has little left to wait for.
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
                unsynced_bytes = 0

        yield write
        writer.finish()


def _resampled(blocks: Iterator[bytes], from_rate: int, to_rate: int) -> Iterator[bytes]:
    import numpy as np
    import soxr

    stream = soxr.ResampleStream(from_rate, to_rate, 1, dtype="float32")  # it would dither integers at random
    for block in itertools.chain(blocks, [b""]):
        samples = stream.resample_chunk(np.frombuffer(block, np.int16).astype(np.float32), last=not block)
        yield samples.clip(-32767, 32767).round().astype(np.int16).tobytes()
