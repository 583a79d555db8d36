"""The compressed formats, through FFmpeg. Importing this loads PyAV, and encoding blocks."""

import gc
import io
from collections.abc import Callable, Iterator
from typing import IO, Any, NamedTuple

import av
import av.filter
import numpy as np


class Codec(NamedTuple):
    container: str
    name: str
    options: dict[str, str]
    live_container_options: dict[str, str]


# By default mp3's bit reservoir, Ogg's pages and FLAC's frames would hold back from 0.1 to 2 seconds of audio.
CODECS = {
    "mp3": Codec("mp3", "libmp3lame", {"b": "64k", "reservoir": "0"}, {"write_xing": "0", "id3v2_version": "0"}),
    "opus": Codec("ogg", "libopus", {"b": "40k", "compression_level": "5"}, {"page_duration": "20000"}),
    "aac": Codec("adts", "aac", {"b": "48k"}, {}),
    "flac": Codec("flac", "flac", {"frame_size": "1024"}, {"metadata_header_padding": "0"}),
}


class Compressor:
    """Returns the bytes as they come, or else writes them to `file`, whose headers it completes at the end.

    One thread at a time may use it.
    """

    def __init__(self, audio_format: str, sample_rate: int, file: IO[bytes] | None = None) -> None:
        codec, self._pipe = CODECS[audio_format], _Pipe()
        options = {} if file else codec.live_container_options | {"flush_packets": "1"}
        options["fflags"] = "+bitexact"  # no random serial numbers, so that a seed repeats the bytes
        self._container = av.open(
            _FailingOnce(file) if file else self._pipe, "w", codec.container, container_options=options
        )
        stream = self._container.add_stream(codec.name, sample_rate, dict(codec.options), layout="mono")
        assert isinstance(stream, av.AudioStream)
        stream.codec_context.thread_count = 1  # or every reply would start a thread for each core
        self._stream, self._sample_rate, self._samples = stream, sample_rate, 0
        self._container.start_encoding()  # now, while the model is still at work on the first chunk
        self._is_open = True

    def encode(self, pcm: bytes | memoryview) -> bytes:
        self._write(frame_of(pcm, self._sample_rate, self._samples))
        self._samples += len(pcm) // 2
        return self._pipe.take()

    def finish(self) -> bytes:
        """What the codec had held back."""
        self._write(None)
        self.close()
        return self._pipe.take()

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            break_cycles(self._stream.codec_context)
            self._container.close()

    def _write(self, frame: av.AudioFrame | None) -> None:
        self._container.mux(self._stream.encode(frame))


def frame_of(pcm: bytes | memoryview, sample_rate: int, first_sample: int) -> av.AudioFrame:
    frame = av.AudioFrame.from_ndarray(np.frombuffer(pcm, np.int16)[None], "s16", "mono")
    frame.sample_rate, frame.pts = sample_rate, first_sample
    return frame


class _Pipe(io.BytesIO):
    """Tells FFmpeg that what it has written is gone, and cannot be corrected later."""

    def seekable(self) -> bool:
        return False

    def take(self) -> bytes:
        written = self.getvalue()
        self.seek(0)
        self.truncate()
        return written


class _FailingOnce:
    """FFmpeg goes on after a full disk's error, and PyAV would print a traceback for the next one."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._has_failed = file, False
        self.tell = file.tell

    def write(self, data: bytes) -> int:
        return len(data) if self._has_failed else self._attempt(self._file.write, data)

    def seek(self, offset: int, whence: int) -> int:
        return offset if self._has_failed else self._attempt(self._file.seek, offset, whence)

    def _attempt(self, call: Callable[..., int], *arguments: object) -> int:
        try:
            return call(*arguments)
        except OSError:
            self._has_failed = True
            raise


def break_cycles(encoder: av.CodecContext) -> None:
    """PyAV's private filter graph refers to itself and holds 130 kB, and front ends seldom collect garbage."""
    for resampler in _held_by(encoder, av.AudioResampler):
        for graph in _held_by(resampler, av.filter.Graph):
            for filters in _held_by(graph, list, dict):
                filters.clear()


def _held_by(owner: object, *kinds: type) -> Iterator[Any]:
    return (each for each in gc.get_referents(owner) if isinstance(each, kinds))
