"""Fills a file with mono 16-bit samples as they come, and completes its headers at the end."""

import os
import struct
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import closing, contextmanager, suppress
from typing import IO

from evenvox.clients.files.formats import COMPRESSED
from evenvox.clients.files.tags import Tags
from evenvox.clients.files.writer import BLOCK_BYTES, Writer

UNKNOWN_SIZE = 0xFFFFFFFF
WAV_HEADER_BYTES = 44
MAX_WAV_BYTES = UNKNOWN_SIZE


def open_writer(
    file: IO[bytes],
    audio_format: str,
    sample_rate: int,
    threads: Executor,
    bit_rate: int | None = None,
    tags: Tags | None = None,
) -> Writer:
    """For an empty file that can be read and written. A lossy format is encoded on `threads`. PyAV's hold `tags`."""
    if audio_format in COMPRESSED:
        from evenvox.clients.files.sections import SectionWriter
        from evenvox.clients.files.tagged import TaggedWriter

        if audio_format == "flac":  # it numbers its frames and sums its samples, so sections would not make one file
            return TaggedWriter(file, audio_format, sample_rate, None, tags)
        return SectionWriter(file, audio_format, sample_rate, threads, bit_rate, tags)
    if audio_format == "wav":
        return _WavWriter(file, sample_rate)
    return _LibsndfileWriter(file, audio_format, sample_rate) if audio_format.isupper() else Writer(file)


def wav_header(sample_rate: int, pcm_bytes: int = UNKNOWN_SIZE) -> bytes:
    """Readers take a WAV of unknown size to run to its end. Streams need that, and no library writes it."""
    riff = struct.pack("<4sI4s", b"RIFF", min(36 + pcm_bytes, UNKNOWN_SIZE), b"WAVE")
    layout = struct.pack("<4sIHHIIHH", b"fmt ", 16, 1, 1, sample_rate, 2 * sample_rate, 2, 16)
    return riff + layout + struct.pack("<4sI", b"data", min(pcm_bytes, UNKNOWN_SIZE))


class _WavWriter(Writer):
    """Becomes RF64 only if it must. Room for that in every file would break readers that expect 44 bytes of header."""

    def __init__(self, file: IO[bytes], sample_rate: int) -> None:
        super().__init__(file)
        self._sample_rate = sample_rate
        file.write(wav_header(sample_rate))

    def finish(self) -> None:
        size = self._file.tell()
        self._file.seek(0)
        if size <= MAX_WAV_BYTES:
            self._file.write(wav_header(self._sample_rate, size - WAV_HEADER_BYTES))
        else:
            self._rewrite_as_rf64(size)

    def _rewrite_as_rf64(self, size: int) -> None:
        """In place. The new header is longer, so reading stays a block ahead of writing."""
        self._file.flush()
        starts = range(WAV_HEADER_BYTES, size, BLOCK_BYTES)
        blocks = (os.pread(self._file.fileno(), min(BLOCK_BYTES, size - start), start) for start in starts)
        block = next(blocks)
        with closing(_LibsndfileWriter(self._file, "RF64", self._sample_rate)) as writer:
            for following in blocks:
                writer.write(block)
                block = following
            writer.write(block)
            writer.finish()


class _LibsndfileWriter(Writer):
    """It is given the descriptor, because soundfile's calls to a file object swallow errors and Ctrl-C."""

    _SLICE_BYTES = 2**17  # Vorbis puts all that it is given on the stack

    def __init__(self, file: IO[bytes], audio_format: str, sample_rate: int) -> None:
        import soundfile

        super().__init__(file)
        with self._as_os_error():
            self._sound = soundfile.SoundFile(file.fileno(), "w", sample_rate, 1, format=audio_format, closefd=False)

    def write(self, pcm: bytes | memoryview) -> None:
        with self._as_os_error():
            for start in range(0, len(pcm), self._SLICE_BYTES):
                self._sound.buffer_write(pcm[start : start + self._SLICE_BYTES], "int16")

    def finish(self) -> None:
        with self._as_os_error():
            self._sound.close()
        self._check_room()

    def close(self) -> None:
        with suppress(RuntimeError):  # it is unfinished only after a failure, which may be the file's
            self._sound.close()

    @contextmanager
    def _as_os_error(self) -> Iterator[None]:
        try:
            yield
        except (RuntimeError, AssertionError) as error:  # the second is soundfile's for a short write
            self._check_room()
            raise OSError(str(error)) from None

    def _check_room(self) -> None:
        """libsndfile calls a full disk a "system error", or says nothing if it was closing the file."""
        size = os.fstat(descriptor := self._file.fileno()).st_size
        os.pwrite(descriptor, b"\0", size)
        os.ftruncate(descriptor, size)
