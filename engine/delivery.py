"""Optional last steps between a model's samples and a connection."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress

import numpy as np
import soxr

from evenvox.batching import Playback
from evenvox.engine.speech import Speech


async def resampled(chunks: AsyncIterator[Speech], from_rate: int, to_rate: int) -> AsyncIterator[Speech]:
    """One resampler for the whole utterance, so that chunks join without clicks."""
    # In floating point, because soxr dithers integers at random and a seed would no longer repeat.
    resampler = soxr.ResampleStream(from_rate, to_rate, 1, dtype="float32")

    def convert(pcm: bytes, last: bool = False) -> bytes:
        samples = resampler.resample_chunk(np.frombuffer(pcm, np.int16).astype(np.float32), last)
        return bytes(samples.round(out=samples).clip(-32767, 32767, out=samples).astype(np.int16))

    async for chunk in chunks:
        yield Speech(convert(chunk.pcm, last=chunk.at_mark), to_rate, chunk.words, chunk.at_mark)
        if chunk.at_mark:
            resampler.clear()
    yield Speech(convert(b"", last=True), to_rate)


async def paced(chunks: AsyncIterator[Speech], max_lead_seconds: float, stop: asyncio.Event) -> AsyncIterator[Speech]:
    """Stays at most `max_lead_seconds` ahead of a listener, and at least half of that if it can."""
    playback = Playback()
    async for chunk in chunks:
        if chunk.words:
            yield Speech(b"", chunk.sample_rate, chunk.words)
        step = 2 * int(min(max_lead_seconds / 2, 1) * chunk.sample_rate)
        for start in range(0, len(chunk.pcm), step):
            piece = Speech(chunk.pcm[start : start + step], chunk.sample_rate)
            early_seconds = playback.lead_seconds(time.monotonic()) + piece.seconds - max_lead_seconds
            if early_seconds > 0:
                with suppress(TimeoutError):
                    await asyncio.wait_for(stop.wait(), early_seconds)
            playback.deliver(piece.seconds, time.monotonic())
            yield piece
        if chunk.at_mark:
            yield Speech(b"", chunk.sample_rate, at_mark=True)
