"""The compressed formats, through FFmpeg. Importing this loads PyAV, and every call blocks."""

import io
import threading
from typing import IO, NamedTuple

import av
import numpy as np


class Codec(NamedTuple):
    container: str
    name: str
    options: dict[str, str]
    live_container_options: dict[str, str]


# The options keep each encoder from holding audio back.
CODECS = {
    "mp3": Codec("mp3", "libmp3lame", {"b": "64k", "reservoir": "0"}, {"write_xing": "0", "id3v2_version": "0"}),
    "opus": Codec("ogg", "libopus", {"b": "40k", "compression_level": "5"}, {"page_duration": "20000"}),
    "aac": Codec("adts", "aac", {"b": "48k"}, {}),
    "flac": Codec("flac", "flac", {"frame_size": "1024"}, {"metadata_header_padding": "0"}),
}


class _Pipe(io.BytesIO):
    """Tells FFmpeg that what it has written is gone, and cannot be corrected later."""

    def seekable(self) -> bool:
        return False

    def take(self) -> bytes:
        written = self.getvalue()
        self.seek(0)
        self.truncate()
        return written


class Compressor:
    """Returns the bytes as they come, or else writes them to `file`, whose headers it completes at the end."""

    def __init__(self, audio_format: str, sample_rate: int, file: IO[bytes] | None) -> None:
        codec, self._pipe = CODECS[audio_format], _Pipe()
        options = {} if file else codec.live_container_options | {"flush_packets": "1"}
        self._container = av.open(file or self._pipe, "w", codec.container, container_options=options)
        stream = self._container.add_stream(codec.name, sample_rate, dict(codec.options), layout="mono")
        assert isinstance(stream, av.AudioStream)
        self._stream, self._sample_rate, self._samples = stream, sample_rate, 0
        self._lock = threading.Lock()  # a cancelled request closes it while another thread may still be encoding

    def encode(self, pcm: bytes) -> bytes:
        frame = av.AudioFrame.from_ndarray(np.frombuffer(pcm, np.int16)[None], "s16", "mono")
        frame.sample_rate, frame.pts = self._sample_rate, self._samples
        self._samples += frame.samples
        with self._lock:
            self._container.mux(self._stream.encode(frame))
            return self._pipe.take()

    def finish(self) -> bytes:
        with self._lock:
            self._container.mux(self._stream.encode(None))
            self._container.close()
            return self._pipe.take()

    def close(self) -> None:
        with self._lock:
            self._container.close()
