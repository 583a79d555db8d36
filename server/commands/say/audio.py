"""Writes audio as it comes, to a file or to standard output."""

import fcntl
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from evenvox.engine.paths import written_atomically
from evenvox.server.formats import FileWriter, Format, header

WritePcm = Callable[[bytes], object]

FORMATS: dict[str, Format] = {
    ".wav": "wav", ".flac": "flac", ".mp3": "mp3", ".ogg": "opus", ".opus": "opus", ".aac": "aac", ".pcm": "pcm"
}  # fmt: skip
_WRITE_BACK_BYTES = 2**25


@contextmanager
def to_file(path: Path, audio_format: Format, sample_rate: int) -> Iterator[WritePcm]:
    try:
        with (
            written_atomically(path.resolve()) as scratch,
            scratch.open("w+b") as file,
            closing(FileWriter(file, audio_format, sample_rate)) as writer,
        ):
            written_back = 0

            def write(pcm: bytes) -> None:
                nonlocal written_back
                if writer.gather(pcm):
                    writer.write()
                    if file.tell() > written_back + _WRITE_BACK_BYTES:
                        # Sets the disk to work now, so that the final sync has little left to wait for.
                        os.posix_fadvise(file.fileno(), written_back, 0, os.POSIX_FADV_DONTNEED)
                        written_back = file.tell()

            yield write
            writer.finish()
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror or error}") from None


@contextmanager
def to_standard_output(sample_rate: int) -> Iterator[WritePcm]:
    """A WAV of unknown length, which is filled in at the end if the output was redirected to a file."""
    with open(sys.stdout.fileno(), "wb", closefd=False) as output:
        can_rewind = output.seekable() and not (output.tell() or fcntl.fcntl(output, fcntl.F_GETFL) & os.O_APPEND)
        header_bytes = output.write(header("wav", sample_rate))
        yield output.write
        if can_rewind:
            output.flush()
            os.pwrite(output.fileno(), header("wav", sample_rate, max(output.tell() - header_bytes, 0)), 0)
