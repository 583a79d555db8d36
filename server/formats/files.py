"""Whole files, whose headers state their true length. The routes and `evenvox say` write them in the same way."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, suppress
from typing import IO, TYPE_CHECKING

from evenvox.engine.errors import SpeechError
from evenvox.engine.frontend.utterance import Utterance
from evenvox.server.formats.encoding import failing
from evenvox.server.formats.kinds import Format, require_pyav
from evenvox.server.formats.plain import CONVERTERS, header
from evenvox.server.formats.threads import FILE_THREADS, file_threads

if TYPE_CHECKING:
    from evenvox.server.formats.compressed import Compressor

MAX_FILE_BYTES = 16 * 2**30  # bounds the disk that a request takes; the longest text fits at 48 kHz and half speed
# After each write, a thread must win the GIL back from a busy event loop, so writes are few and large.
BLOCK_BYTES = 2**22

# Apart, so that a WAV never waits for a codec.
_PLAIN_WRITERS, _COMPRESSED_WRITERS = ThreadPoolExecutor(FILE_THREADS, "write-plain"), file_threads("write-compressed")


class FileWriter:
    """Fills an empty file that can be read and written. Only `gather` never blocks. One thread at a time may use it."""

    def __init__(self, file: IO[bytes], audio_format: Format, sample_rate: int) -> None:
        self._file, self._format, self._sample_rate = file, audio_format, sample_rate
        self._gathered: list[bytes] = []
        self._gathered_bytes = 0
        self._compressor: Compressor | None = None
        file.write(header(audio_format, sample_rate))

    def gather(self, pcm: bytes) -> bool:
        """Returns whether it is time to `write`."""
        self._gathered.append(pcm)
        self._gathered_bytes += len(pcm)
        return self._gathered_bytes >= BLOCK_BYTES

    def write(self) -> None:
        pcm = b"".join(self._gathered)
        self._gathered, self._gathered_bytes = [], 0
        if self._format in CONVERTERS:
            self._file.write(CONVERTERS[self._format](pcm))
        elif not self._compressor:
            self._compressor = self._open_compressor()
            self._compressor.encode(pcm or bytes(2 * (self._sample_rate // 10)))  # a file of no frames would not open
        elif pcm:
            self._compressor.encode(pcm)

    def finish(self) -> None:
        self.write()
        if self._compressor:
            self._compressor.finish()
        elif self._format == "wav":
            first = header("wav", self._sample_rate)
            true = header("wav", self._sample_rate, self._file.tell() - len(first), may_grow=True)
            if len(true) > len(first):
                self._move_along(len(true) - len(first))
            self._file.seek(0)
            self._file.write(true)

    def close(self) -> None:
        if self._compressor:
            with suppress(OSError, ValueError):  # it is unfinished only after a failure, which may be the file's
                self._compressor.close()

    def _open_compressor(self) -> "Compressor":
        require_pyav(self._format)
        from evenvox.server.formats.compressed import Compressor
        from evenvox.server.formats.sections import SectionCompressor

        # FLAC numbers its frames and sums its samples, so sections from several encoders would not make one file.
        kind = Compressor if self._format == "flac" else SectionCompressor
        return kind(self._format, self._sample_rate, self._file)

    def _move_along(self, distance: int) -> None:
        """Makes room at the start. Keeping some in every file would break readers that expect 44 bytes of header."""
        for start in reversed(range(0, size := self._file.tell(), BLOCK_BYTES)):
            self._file.seek(start)
            block = self._file.read(min(BLOCK_BYTES, size - start))
            self._file.seek(start + distance)
            self._file.write(block)


async def write_file(utterance: Utterance, audio_format: Format, file: IO[bytes]) -> None:
    """Fill the empty `file` with all of the utterance, without blocking the event loop."""
    writer = FileWriter(file, audio_format, utterance.sample_rate)
    threads = _PLAIN_WRITERS if audio_format in CONVERTERS else _COMPRESSED_WRITERS

    async def run(work: Callable[[], None]) -> None:
        future = threads.submit(work)
        try:
            await asyncio.wrap_future(future)
        except asyncio.CancelledError:
            await asyncio.to_thread(wait, [future])  # the file is about to be closed
            raise

    with failing(utterance), closing(writer):
        async for chunk in utterance.chunks():
            if writer.gather(chunk.pcm):
                await run(writer.write)
                if file.tell() > MAX_FILE_BYTES:
                    message = f"with stream false, audio is limited to {MAX_FILE_BYTES // 2**30} GiB"
                    raise SpeechError("too_large", message, "input")
        if not utterance.cancelled:
            await run(writer.finish)
