"""The optional last step before a connection: keeping pace with its listener."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress

from evenvox.batching import Playback
from evenvox.engine.speech import Speech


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
