"""Has blocks spoken, side by side if the speaker is quick, and hands them over in order."""

import math
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cache, partial
from queue import SimpleQueue
from typing import Any

from evenvox.clients import EvenvoxError
from evenvox.engine.errors import SpeechError
from evenvox.engine.speech import Speech, TimedWord
from evenvox.server.commands.say.checkpoints import Checkpoints
from evenvox.server.commands.say.speakers import Speaker

Chunks = Generator[Speech, None, None]

AHEAD_SECONDS = 10  # of the speaker's work, which an interruption would lose
MAX_AHEAD_CHARS = 48_000  # their audio is in memory: about 150 MB
MAX_BLOCKS = 16
_OVERLOADS_TO_SIT_OUT = 20


class Narration:
    """Each block is a request of its own with the same seed, so its audio does not depend on those before it."""

    def __init__(
        self, speaker: Speaker, texts: Sequence[str], options: Mapping[str, Any], checkpoints: Checkpoints | None
    ) -> None:
        self._speaker, self._texts, self._options, self._checkpoints = speaker, texts, options, checkpoints
        self._ahead: deque[Chunks] = deque()
        self._handed_over = 0
        self._started_at: float | None = None
        self._made_chars = 0
        self._is_closed = False
        self.reused = 0
        """How many blocks came from checkpoints."""

    def next_block(self) -> Chunks:
        """To be read to its end, or closed, before the next is asked for."""
        # One that has not been started is made on this thread, so that it is not held in memory, however long.
        chunks = self._ahead.popleft() if self._ahead else self._chunks(self._handed_over)
        self._handed_over += 1
        while self._has_room(number := self._handed_over + len(self._ahead)):
            queue: SimpleQueue[Speech | Exception | None] = SimpleQueue()
            threading.Thread(target=self._fill, args=(number, queue), name="say-block", daemon=True).start()
            self._ahead.append(_drained(queue))
        return chunks

    def close(self) -> None:
        self._is_closed = True

    def _has_room(self, number: int) -> bool:
        """Whether to start that block beside the one that is being read, and those between."""
        being_read, *ahead = map(len, self._texts[self._handed_over - 1 : number + 1])
        if number == len(self._texts) or len(ahead) >= MAX_BLOCKS or sum(ahead) > MAX_AHEAD_CHARS:
            return False
        if self._speaker.has_gpu:  # it would idle while the first block measured its pace
            return True
        seconds = time.monotonic() - self._started_at if self._started_at else math.inf
        return being_read + sum(ahead) <= self._made_chars / seconds * AHEAD_SECONDS

    def _fill(self, number: int, queue: "SimpleQueue[Speech | Exception | None]") -> None:
        try:
            with closing(self._chunks(number)) as chunks:
                for chunk in chunks:
                    if self._is_closed:
                        return
                    queue.put(chunk)
        except Exception as error:
            queue.put(error)
        else:
            queue.put(None)

    def _chunks(self, number: int) -> Chunks:
        text, checkpoints = self._texts[number], self._checkpoints
        reading = cache(partial(self._speaker.reading, text, self._options))
        if checkpoints and (kept := checkpoints.load(number, reading)):
            self.reused += 1
            yield from kept
            return
        self._started_at = self._started_at or time.monotonic()
        with closing(self._spoken(text, patient=number > 0 or bool(self._ahead))) as chunks:
            yield from checkpoints.keeping(number, chunks, reading) if checkpoints else chunks
        self._made_chars += len(text)

    def _spoken(self, text: str, patient: bool) -> Chunks:
        """Once a book is under way, a busy server is waited for. Its own later blocks may be what fills it."""
        for tries_left in reversed(range(1 + patient * _OVERLOADS_TO_SIT_OUT)):
            has_begun = False
            try:
                with closing(self._speaker.engine.stream(text, stream=False, **self._options)) as chunks:
                    for chunk in chunks:
                        has_begun = True
                        words = tuple(TimedWord(word.text, word.start, word.end) for word in chunk.words)
                        yield Speech(chunk.pcm, chunk.sample_rate, words)
                return
            except (SpeechError, EvenvoxError) as error:
                if error.code != "overloaded" or has_begun or not tries_left:
                    raise
                time.sleep(getattr(error, "retry_after", None) or 1)


def _drained(queue: "SimpleQueue[Speech | Exception | None]") -> Chunks:
    items: Iterator[Speech | Exception | None] = iter(queue.get, None)
    for item in items:
        if not isinstance(item, Speech):
            assert item
            raise item
        yield item
