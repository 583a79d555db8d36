"""Writes audio as it comes, to a file or to standard output."""

import fcntl
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from evenvox.clients.files.saving import saving
from evenvox.clients.files.tags import Tags
from evenvox.clients.files.writers import wav_header
from evenvox.server.commands.say.source import STANDARD_STREAM

WritePcm = Callable[[bytes], object]


def opened(path: Path, sample_rate: int, bit_rate: int | None, tags: Tags) -> AbstractContextManager[WritePcm]:
    return _to_standard_output(sample_rate) if path == STANDARD_STREAM else _to_file(path, sample_rate, bit_rate, tags)


@contextmanager
def _to_file(path: Path, sample_rate: int, bit_rate: int | None, tags: Tags) -> Iterator[WritePcm]:
    try:
        with saving(path, sample_rate, bit_rate, tags) as write:
            yield write
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror or error}") from None


@contextmanager
def _to_standard_output(sample_rate: int) -> Iterator[WritePcm]:
    """A WAV of unknown length, which is filled in at the end if the output was redirected to a file."""
    with open(sys.stdout.fileno(), "wb", closefd=False) as output:
        can_rewind = output.seekable() and not (output.tell() or fcntl.fcntl(output, fcntl.F_GETFL) & os.O_APPEND)
        header_bytes = output.write(wav_header(sample_rate))
        yield output.write
        if can_rewind:
            output.flush()
            os.pwrite(output.fileno(), wav_header(sample_rate, max(output.tell() - header_bytes, 0)), 0)
