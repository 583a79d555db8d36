"""One lossy file from several cores. Importing this loads PyAV.

Each section gets an encoder of its own, which also hears a little on either side, and whose packets line up with those
that a single encoder would make. Only the section's own are kept. A decoder carries some state over a cut, so each cut
is made at the quietest place near it, which in speech is a pause.
"""

from collections import deque
from concurrent.futures import Future
from fractions import Fraction
from typing import IO, Any

import av
import numpy as np

from evenvox.server.formats.compressed import CODECS, Compressor, break_cycles, frame_of
from evenvox.server.formats.threads import FILE_THREADS, file_threads

SHORTEST_SECTION_SECONDS, LONGEST_SECTION_SECONDS = 15, 30
OVERLAP_SECONDS = 0.5  # several frames, and more than any codec's delay
# A packet lags its input by up to two frames, and overlaps its neighbours.
_QUIET_FRAMES_BEFORE, _QUIET_FRAMES_AFTER = 3, 2

_THREADS = file_threads("encode-section")

Packets = list["av.Packet[Any]"]


class SectionCompressor(Compressor):
    """Positions are in the codec's frames, each of which makes one packet."""

    def __init__(self, audio_format: str, sample_rate: int, file: IO[bytes]) -> None:
        super().__init__(audio_format, sample_rate, file)
        self._codec, self._frame_samples = CODECS[audio_format], self._stream.codec_context.frame_size
        self._sample_format = self._stream.codec_context.format.name
        self._shortest, self._longest, self._overlap = (
            round(seconds * sample_rate / self._frame_samples)
            for seconds in (SHORTEST_SECTION_SECONDS, LONGEST_SECTION_SECONDS, OVERLAP_SECONDS)
        )
        self._held = np.zeros(0, np.int16)
        self._held_from = 0
        self._lead = 0  # what is held from before the next section
        self._sections: deque[Future[Packets]] = deque()

    def encode(self, pcm: bytes | memoryview) -> bytes:
        self._held = np.concatenate((self._held, np.frombuffer(pcm, np.int16)))
        while len(self._held) >= (self._lead + self._longest + self._overlap) * self._frame_samples:
            cut = self._quietest(self._lead + self._shortest, self._lead + self._longest)
            self._submit(self._held[: (cut + self._overlap) * self._frame_samples].tobytes(), cut)
            self._held = self._held[(cut - self._overlap) * self._frame_samples :]
            self._held_from, self._lead = self._held_from + cut - self._overlap, self._overlap
            self._mux(leaving=2 * FILE_THREADS)
        return b""

    def finish(self) -> bytes:
        self._submit(self._held.tobytes(), None)
        self._mux(leaving=0)
        self.close()
        return b""

    def close(self) -> None:
        while self._sections:
            self._sections.pop().cancel()
        super().close()

    def _quietest(self, first: int, last: int) -> int:
        start, end = first - _QUIET_FRAMES_BEFORE, last + _QUIET_FRAMES_AFTER
        frames = self._held[start * self._frame_samples : end * self._frame_samples].reshape(end - start, -1)
        loudness = np.abs(frames, dtype=np.int32).sum(1)
        return first + int(np.convolve(loudness, np.ones(_QUIET_FRAMES_BEFORE + _QUIET_FRAMES_AFTER), "valid").argmin())

    def _submit(self, pcm: bytes, cut: int | None) -> None:
        self._sections.append(_THREADS.submit(self._packets, pcm, self._held_from, slice(self._lead, cut)))

    def _mux(self, leaving: int) -> None:
        while self._sections and (len(self._sections) > leaving or self._sections[0].done()):
            packets = self._sections.popleft().result()
            for packet in packets:
                packet.stream = self._stream
            self._container.mux(packets)

    def _packets(self, pcm: bytes, first_frame: int, kept: slice) -> Packets:
        encoder = av.CodecContext.create(self._codec.name, "w")
        assert isinstance(encoder, av.AudioCodecContext)
        encoder.sample_rate, encoder.time_base = self._sample_rate, Fraction(1, self._sample_rate)
        encoder.layout, encoder.format, encoder.thread_count = "mono", self._sample_format, 1
        encoder.options = self._codec.options | {"flags": "+bitexact"}
        try:
            frame = frame_of(pcm, self._sample_rate, first_frame * self._frame_samples)
            return [*encoder.encode(frame), *encoder.encode(None)][kept]
        finally:
            break_cycles(encoder)
