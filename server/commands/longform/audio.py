"""Writes audio as it comes, to a file or to standard output."""

import fcntl
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import soundfile

from evenvox.engine.paths import written_atomically
from evenvox.server.formats import header
from evenvox.server.formats.kinds import MPEG_RATES, OPUS_RATES

WritePcm = Callable[[bytes], object]

MAX_WAV_SAMPLES = (2**32 - 44) // 2


class Format(NamedTuple):
    container: str
    codec: str
    rates: tuple[int, ...] = ()
    """Empty if any rate will do."""


FORMATS = {
    ".wav": Format("WAV", "PCM_16"),
    ".flac": Format("FLAC", "PCM_16"),
    ".mp3": Format("MP3", "MPEG_LAYER_III", MPEG_RATES),
    ".ogg": Format("OGG", "VORBIS"),
    ".opus": Format("OGG", "OPUS", OPUS_RATES),
}


@contextmanager
def to_file(path: Path, audio_format: Format, sample_rate: int) -> Iterator[WritePcm]:
    try:
        with (
            written_atomically(path.resolve()) as scratch,
            closing(_Encoder(scratch, audio_format, sample_rate)) as encoder,
        ):
            yield encoder.write
            encoder.finish()
    except soundfile.SoundFileError as error:
        raise OSError(f"cannot write {path}; is the disk full? {error}") from None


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


class _Encoder:
    def __init__(self, path: Path, audio_format: Format, sample_rate: int) -> None:
        self._path, self._codec, self._sample_rate = path, audio_format.codec, sample_rate
        self._file = self._create(audio_format.container)

    def write(self, pcm: bytes) -> None:
        if self._file.format == "WAV" and self._file.frames + len(pcm) // 2 > MAX_WAV_SAMPLES:
            self._become_rf64()
        self._file.buffer_write(pcm, "int16")

    def finish(self) -> None:
        if not self._file.frames and self._file.format != "WAV":
            self.write(bytes(2))  # with no samples at all, most encoders leave a file that cannot be opened
        samples = self._file.frames
        self.close()
        # libsndfile reports no failure to write what an encoder had held back until the end.
        if soundfile.info(self._path).frames != samples:
            raise soundfile.SoundFileError("It ends early.")

    def close(self) -> None:
        self._file.close()

    def _create(self, container: str) -> soundfile.SoundFile:
        return soundfile.SoundFile(self._path, "w", self._sample_rate, 1, self._codec, format=container)

    def _become_rf64(self) -> None:
        """RF64 is WAV with 64-bit sizes. Fewer programs read it, so a file is copied into it only once it must be."""
        self._file.close()
        with soundfile.SoundFile(self._path) as written:
            self._path.unlink()
            self._file = self._create("RF64")
            for samples in written.blocks(2**20, dtype="int16"):
                self._file.write(samples)
