"""The compressed formats, through FFmpeg. Importing this loads PyAV."""

from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from typing import IO, Any, NamedTuple

import av
import numpy as np

from evenvox.clients.files.writer import Writer

Packets = list["av.Packet[Any]"]


class Codec(NamedTuple):
    container: str
    name: str
    sample_format: str
    options: dict[str, str]


# By default mp3's bit reservoir and FLAC's frames would hold a stream's audio back.
CODECS = {
    "mp3": Codec("mp3", "libmp3lame", "s16p", {"b": "64k", "reservoir": "0"}),
    "opus": Codec("ogg", "libopus", "s16", {"b": "40k", "compression_level": "5"}),
    "aac": Codec("adts", "aac", "fltp", {"b": "48k"}),
    "m4a": Codec("mp4", "aac", "fltp", {"b": "48k"}),
    "flac": Codec("flac", "flac", "s16", {"frame_size": "1024"}),
}


class Feeder:
    """Gives an encoder short slices in its own sample format.

    PyAV cuts them into frames with a filter graph, which keeps buffers for the longest slice and for any conversion.
    The graph refers to itself, so it outlives the encoder until the garbage collector runs, as servers seldom let it.
    """

    SLICE_BYTES = 2**14  # leaves 20 to 40 kB; shorter slices cost more CPU time

    def __init__(self, encoder: av.AudioCodecContext, codec: Codec, sample_rate: int, first_sample: int = 0) -> None:
        encoder.sample_rate, encoder.time_base = sample_rate, Fraction(1, sample_rate)
        encoder.layout, encoder.format = "mono", codec.sample_format
        encoder.thread_count = 1  # or every reply would start a thread for each core
        encoder.options = codec.options | {"flags": "+bitexact"}
        self._encoder, self._codec, self._next_sample = encoder, codec, first_sample
        self._format, self._layout, self._sample_rate = encoder.format, encoder.layout, sample_rate

    def packets(self, pcm: bytes | memoryview, last: bool = False) -> Packets:
        samples: Any = np.frombuffer(pcm, np.int16)
        if self._codec.sample_format == "fltp":
            samples = samples / np.float32(2**15)
        packets, step = [], self.SLICE_BYTES // samples.itemsize
        for start in range(0, len(samples), step):
            part = samples[start : start + step]
            frame = av.AudioFrame(self._format, self._layout, len(part))
            frame.planes[0].update(part)
            frame.sample_rate, frame.pts = self._sample_rate, self._next_sample + start
            packets += self._encoder.encode(frame)
        self._next_sample += len(samples)
        return packets + self._encoder.encode(None) if last else packets


class CodecWriter(Writer):
    def __init__(
        self,
        file: IO[bytes],
        audio_format: str,
        sample_rate: int,
        bit_rate: int | None = None,
        **container_options: str,
    ) -> None:
        self._codec, self._sample_rate, self._is_empty = CODECS[audio_format], sample_rate, True
        if bit_rate:
            self._codec = self._codec._replace(options=self._codec.options | {"b": str(bit_rate)})
        container_options["fflags"] = "+bitexact"  # no random serial numbers, so that a seed repeats the bytes
        self._container = av.open(_FailingOnce(file), "w", self._codec.container, container_options=container_options)
        stream = self._container.add_stream(self._codec.name, sample_rate)
        assert isinstance(stream, av.AudioStream)
        self._stream, self._feeder = stream, Feeder(stream.codec_context, self._codec, sample_rate)
        self._start()

    def write(self, pcm: bytes | memoryview) -> None:
        self._is_empty &= not pcm
        self._encode(pcm, last=False)

    def finish(self) -> None:
        self._encode(bytes(self._sample_rate // 10 * 2 * self._is_empty), last=True)  # a file of no frames won't open
        self._container.close()

    def close(self) -> None:
        with suppress(OSError, ValueError):  # it is unfinished only after a failure, which may be the file's
            self._container.close()

    def _start(self) -> None:
        self._container.start_encoding()

    def _encode(self, pcm: bytes | memoryview, last: bool) -> None:
        self._mux(self._feeder.packets(pcm, last))

    def _mux(self, packets: Packets) -> None:
        for packet in packets:
            packet.stream = self._stream
        self._container.mux(packets)


class _FailingOnce:
    """FFmpeg goes on after a full disk's error, and PyAV would print a traceback for the next one."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._has_failed = file, False
        self.tell, self.seekable = file.tell, file.seekable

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
