"""A compressed format as a stream. Importing this loads PyAV, and encoding blocks."""

import io

from evenvox.clients.files.compressed import CodecWriter

# Headers cannot be corrected later, and by default Ogg's pages would hold back a second of audio.
_CONTAINER_OPTIONS = {
    "mp3": {"write_xing": "0", "id3v2_version": "0"},
    "opus": {"page_duration": "20000"},
    "aac": {},
    "flac": {"metadata_header_padding": "0"},
}


class Compressor:
    """Returns the bytes as they come. One thread at a time may use it."""

    def __init__(self, audio_format: str, sample_rate: int, bit_rate: int | None = None) -> None:
        self._pipe, options = _Pipe(), _CONTAINER_OPTIONS[audio_format]
        self._writer = CodecWriter(self._pipe, audio_format, sample_rate, bit_rate, flush_packets="1", **options)

    def encode(self, pcm: bytes | memoryview) -> bytes:
        self._writer.write(pcm)
        return self._pipe.take()

    def finish(self) -> bytes:
        """What the codec had held back."""
        self._writer.finish()
        return self._pipe.take()

    def close(self) -> None:
        self._writer.close()


class _Pipe(io.BytesIO):
    """Tells FFmpeg that what it has written is gone, and cannot be corrected later."""

    def seekable(self) -> bool:
        return False

    def take(self) -> bytes:
        written = self.getvalue()
        self.seek(0)
        self.truncate()
        return written
