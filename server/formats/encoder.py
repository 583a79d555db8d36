"""One reply's codec, as the event loop uses it."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from functools import partial
from typing import TYPE_CHECKING, Any

from evenvox.batching import Playback
from evenvox.server.formats.kinds import Format, require_pyav
from evenvox.server.formats.threads import CODEC_THREADS, FIRST_AUDIO, Result

if TYPE_CHECKING:
    from evenvox.server.formats.compressed import Compressor

# Each slice costs the event loop a turn, so they grow with the audio that the listener has been given.
MIN_SLICE_SECONDS, MAX_SLICE_SECONDS = 0.25, 2.0


class Encoder:
    """A `Compressor` on the codec threads, at the urgency of its listener."""

    _compressor: "Compressor"
    _latest: Future[Any]

    def __init__(self, audio_format: Format, sample_rate: int, bit_rate: int | None) -> None:
        self._format, self._sample_rate, self._bit_rate = audio_format, sample_rate, bit_rate
        self._playback = Playback()
        self._has_spoken = False

    @property
    def slice_bytes(self) -> int:
        seconds = self._playback.delivered_seconds
        return 2 * int(min(max(seconds, MIN_SLICE_SECONDS), MAX_SLICE_SECONDS) * self._sample_rate)

    async def open(self) -> None:
        await self._run(self._open)

    async def encode(self, pcm: memoryview) -> bytes:
        audio = await self._run(partial(self._compressor.encode, pcm))
        self._has_spoken |= bool(audio)
        self._playback.deliver(len(pcm) / 2 / self._sample_rate, time.monotonic())
        return audio

    async def finish(self) -> bytes:
        return await self._run(self._compressor.finish)

    def close(self) -> None:
        """Never waits: a thread that is still encoding for a cancelled request closes the codec afterwards."""
        self._latest.add_done_callback(self._close)

    def _run(self, work: Callable[[], Result]) -> Awaitable[Result]:
        deadline = self._playback.deadline(0.0) if self._has_spoken else FIRST_AUDIO
        self._latest = future = CODEC_THREADS.submit(deadline, work)
        return asyncio.wrap_future(future)

    def _open(self) -> None:
        require_pyav(self._format)
        from evenvox.server.formats.compressed import Compressor

        self._compressor = Compressor(self._format, self._sample_rate, self._bit_rate)

    def _close(self, latest: Future[Any]) -> None:
        del self._latest  # it refers back to this object, and front ends seldom collect garbage
        if hasattr(self, "_compressor"):
            self._compressor.close()
