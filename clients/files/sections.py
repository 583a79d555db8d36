"""One lossy file from several cores. Importing this loads PyAV.

Each section gets an encoder of its own, which also hears a little on either side, and whose packets line up with those
that a single encoder would make. Only the section's own are kept. A decoder carries some state over a cut, so each cut
is made at the quietest place near it, which in speech is a pause.
"""

from collections import deque
from concurrent.futures import Executor, Future
from typing import IO

import av
import numpy as np

from evenvox.clients.files.compressed import Feeder, Packets
from evenvox.clients.files.tagged import TaggedWriter
from evenvox.clients.files.tags import Tags
from evenvox.clients.files.writer import MAX_THREADS

SHORTEST_SECTION_SECONDS, LONGEST_SECTION_SECONDS = 15, 30
OVERLAP_SECONDS = 0.5  # several frames, and more than any codec's delay
# A packet lags its input by up to two frames, and overlaps its neighbours.
_QUIET_FRAMES_BEFORE, _QUIET_FRAMES_AFTER = 3, 2


class SectionWriter(TaggedWriter):
    """Positions are in the codec's frames, each of which makes one packet."""

    def __init__(
        self,
        file: IO[bytes],
        audio_format: str,
        sample_rate: int,
        threads: Executor,
        bit_rate: int | None = None,
        tags: Tags | None = None,
    ) -> None:
        super().__init__(file, audio_format, sample_rate, bit_rate, tags)
        self._threads, self._frame_samples = threads, self._stream.codec_context.frame_size
        self._shortest, self._longest, self._overlap = (
            round(seconds * sample_rate / self._frame_samples)
            for seconds in (SHORTEST_SECTION_SECONDS, LONGEST_SECTION_SECONDS, OVERLAP_SECONDS)
        )
        self._held = bytearray()
        self._held_from = 0
        self._lead = 0  # what is held from before the next section
        self._sections: deque[Future[Packets]] = deque()

    def close(self) -> None:
        while self._sections:
            self._sections.pop().cancel()
        super().close()

    def _encode(self, pcm: bytes | memoryview, last: bool) -> None:
        self._held += pcm
        frame_bytes = 2 * self._frame_samples
        while len(self._held) >= (self._lead + self._longest + self._overlap) * frame_bytes:
            cut = self._quietest(self._lead + self._shortest, self._lead + self._longest)
            self._submit(self._held[: (cut + self._overlap) * frame_bytes], cut)
            del self._held[: (cut - self._overlap) * frame_bytes]
            self._held_from, self._lead = self._held_from + cut - self._overlap, self._overlap
            self._collect(leaving=2 * MAX_THREADS)
        if last:
            self._submit(self._held, None)
            self._collect(leaving=0)

    def _quietest(self, first: int, last: int) -> int:
        start, end = first - _QUIET_FRAMES_BEFORE, last + _QUIET_FRAMES_AFTER
        frames = np.frombuffer(self._held, np.int16, end * self._frame_samples).reshape(end, -1)[start:]
        loudness = np.abs(frames, dtype=np.int32).sum(1)
        return first + int(np.convolve(loudness, np.ones(_QUIET_FRAMES_BEFORE + _QUIET_FRAMES_AFTER), "valid").argmin())

    def _submit(self, pcm: bytearray, cut: int | None) -> None:
        kept = slice(self._lead, cut)
        self._sections.append(self._threads.submit(self._packets, memoryview(pcm), self._held_from, kept))

    def _collect(self, leaving: int) -> None:
        while self._sections and (len(self._sections) > leaving or self._sections[0].done()):
            self._mux(self._sections.popleft().result())

    def _packets(self, pcm: memoryview, first_frame: int, kept: slice) -> Packets:
        encoder = av.CodecContext.create(self._codec.name, "w")
        assert isinstance(encoder, av.AudioCodecContext)
        feeder = Feeder(encoder, self._codec, self._sample_rate, first_frame * self._frame_samples)
        return feeder.packets(pcm, last=True)[kept]
