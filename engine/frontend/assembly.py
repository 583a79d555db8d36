"""Joins an utterance's parts into one stream of speech, at the tempo, volume and sample rate asked for."""

import asyncio
from collections.abc import AsyncIterator

from evenvox.engine.frontend.limiting import Limiter
from evenvox.engine.frontend.requester import Requester
from evenvox.engine.frontend.resampling import Resampler, resampler
from evenvox.engine.frontend.script import Manner
from evenvox.engine.frontend.stretching import Stretcher
from evenvox.engine.messages import Audio, Timing
from evenvox.engine.models.card import Phrase
from evenvox.engine.speech import Speech, TimedWord


async def assembled(requester: Requester, rate: int) -> AsyncIterator[Speech]:
    """Only phrases are stretched, so a pause lasts as long as was asked."""
    parts, track, phrase_start = requester.parts, _Track(rate), 0.0
    effects: list[Stretcher | Limiter] | None = None  # those of the phrase that is under way
    last_word: list[TimedWord] = []  # of a phrase whose end is trimmed, and so is not known yet
    while parts or not requester.is_exhausted:
        part = parts[0] if parts else None
        if part and part.manner.sample_rate != track.source_rate:
            yield track.change_source(part.manner.sample_rate)
        elif part and part.pause_samples:
            silence = min(part.pause_samples, track.source_rate)
            part.pause_samples -= silence
            speech, phrase_start = track.add(bytes(2 * silence)), track.seconds
            yield speech
            await asyncio.sleep(0)  # a text of nothing but pauses would never let other connections run
        elif not part or not part.events:
            requester.news.clear()
            await requester.news.wait()
        elif isinstance(event := part.events.popleft(), Audio):
            pcm, effects = event.pcm, _effects(part.manner) if effects is None else effects
            for effect in effects:
                pcm = effect.convert(pcm)
            yield track.add(pcm)
        elif isinstance(event, Timing) and part.phrase:
            words = _timed(part.phrase, event, phrase_start, part.manner.stretch * track.source_rate)
            last_word = [words.pop()] if part.trimmer and words else []
            yield Speech(b"", rate, tuple(words))
        else:
            requester.retire_part()
            tail = b""
            for effect in effects or ():
                tail = effect.convert(tail, last=True)
            if tail or part.is_mark:
                yield track.add(tail, at_mark=part.is_mark)
            effects, phrase_start = None, track.seconds
            if last_word:
                word, end = last_word.pop(), round(phrase_start, 3)
                yield Speech(b"", rate, (TimedWord(word.text, min(word.start, end), min(word.end, end)),))
    yield track.change_source(rate)


def _timed(phrase: Phrase, timing: Timing, at: float, per_second: float) -> list[TimedWord]:
    """For a phrase that begins `at` that second."""
    edges = [0, *timing.token_ends]
    return [
        TimedWord(text, round(at + edges[start] / per_second, 3), round(at + edges[end] / per_second, 3))
        for text, start, end in phrase.words
    ]


def _effects(manner: Manner) -> list[Stretcher | Limiter]:
    effects: list[Stretcher | Limiter] = [] if manner.stretch == 1 else [Stretcher(manner.sample_rate, manner.stretch)]
    return effects if manner.volume == 1 else [*effects, Limiter(manner.sample_rate, manner.volume)]


class _Track:
    """One resampler serves for as long as the models' rate stays the same, so that chunks join without clicks."""

    def __init__(self, rate: int) -> None:
        self._rate = self.source_rate = rate
        self._resampler: Resampler | None = None
        self._earlier_seconds, self._samples = 0.0, 0

    @property
    def seconds(self) -> float:
        return self._earlier_seconds + self._samples / self.source_rate

    def add(self, pcm: bytes, at_mark: bool = False) -> Speech:
        self._samples += len(pcm) // 2
        return Speech(self._resampler.convert(pcm, at_mark) if self._resampler else pcm, self._rate, (), at_mark)

    def change_source(self, rate: int) -> Speech:
        """Returns what was held back."""
        rest = self._resampler.convert(b"", last=True) if self._resampler else b""
        self._earlier_seconds, self._samples, self.source_rate = self.seconds, 0, rate
        self._resampler = None if rate == self._rate else resampler(rate, self._rate)
        return Speech(rest, self._rate)
