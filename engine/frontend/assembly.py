"""Joins an utterance's parts into one stream of speech, at the model's rate and the tempo asked for."""

import asyncio
from collections.abc import AsyncIterator

from evenvox.engine.frontend.limiting import Limiter
from evenvox.engine.frontend.requester import Requester
from evenvox.engine.frontend.stretching import Stretcher
from evenvox.engine.messages import Audio, Timing
from evenvox.engine.speech import Speech, TimedWord


async def assembled(requester: Requester, rate: int, stretch: float, volume: float) -> AsyncIterator[Speech]:
    """Only phrases are stretched, so a pause lasts as long as was asked."""
    parts = requester.parts
    samples = phrase_start = 0
    stretcher: Stretcher | None = None
    limiter: Limiter | None = None
    while parts or not requester.is_exhausted:
        part = parts[0] if parts else None
        if part and part.pause_samples:
            silence = min(part.pause_samples, rate)
            part.pause_samples -= silence
            phrase_start = samples = samples + silence
            yield Speech(bytes(2 * silence), rate)
            await asyncio.sleep(0)  # a text of nothing but pauses would never let other connections run
        elif not part or not part.events:
            requester.news.clear()
            await requester.news.wait()
        elif isinstance(event := part.events.popleft(), Audio):
            stretcher = stretcher or (None if stretch == 1 else Stretcher(rate, stretch))
            pcm = stretcher.convert(event.pcm) if stretcher else event.pcm
            limiter = limiter or (None if volume == 1 else Limiter(rate, volume))
            pcm = limiter.convert(pcm) if limiter else pcm
            samples += len(pcm) // 2
            yield Speech(pcm, rate)
        elif isinstance(event, Timing) and part.phrase:
            times = [round((phrase_start + end / stretch) / rate, 3) for end in (0, *event.token_ends)]
            words = (TimedWord(word.text, times[word.start], times[word.end]) for word in part.phrase.words)
            yield Speech(b"", rate, tuple(words))
        else:
            requester.retire_part()
            tail, stretcher = stretcher.convert(b"", last=True) if stretcher else b"", None
            tail, limiter = limiter.convert(tail, last=True) if limiter else tail, None
            phrase_start = samples = samples + len(tail) // 2
            if tail or part.is_mark:
                yield Speech(tail, rate, at_mark=part.is_mark)
