"""Processes that phonemize long texts for a front end, since one GPU can speak faster than one core can read."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress

import msgspec

from evenvox.engine.frontend.scribe import Dictation
from evenvox.engine.models import Source
from evenvox.engine.models.card import Phrase
from evenvox.engine.processes.companion import Companion, as_line
from evenvox.engine.processes.environment import usable_cores

log = logging.getLogger(__name__)

CORES_EACH, MOST_SCRIBES = 4, 3
_MAX_LINE_BYTES = 2**26

Answer = Callable[[list[list[Phrase] | None] | None], None]
"""Takes each sentence's phrases, or None if the scribe was lost."""


class Scribes:
    """Lives on one event loop. Once started, they last as long as this process."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self.ready: dict[asyncio.StreamWriter, deque[Answer]] = {}
        """What each still owes."""
        self._sources = sources
        self._running: set[asyncio.Task[None]] = set()

    def start(self) -> None:
        """Starts those that are missing."""
        for _ in range(min(usable_cores() // CORES_EACH, MOST_SCRIBES) - len(self._running)):
            self._running.add(task := asyncio.create_task(self._run()))
            task.add_done_callback(self._running.remove)

    def set_sources(self, sources: Sequence[Source]) -> None:
        """Those that know other voices end, and the next long text starts new ones."""
        if sources != self._sources:
            self._sources = sources
            for task in self._running:
                task.cancel()

    def ask(self, dictation: Dictation, answer: Answer) -> None:
        """Only while some are `ready`."""
        writer = min(self.ready, key=lambda each: len(self.ready[each]))
        writer.write(as_line(dictation))
        self.ready[writer].append(answer)

    async def _run(self) -> None:
        try:
            companion = Companion("evenvox.engine.frontend.scribe")
            try:
                with companion.socket, suppress(ConnectionError, asyncio.IncompleteReadError):
                    await self._converse(companion)
            finally:
                status = companion.kill()
            log.warning("A scribe ended with status %d; the next long text starts another", status)
        except OSError as error:
            log.warning("Cannot start a scribe, so long texts are slower: %s", error)

    async def _converse(self, companion: Companion) -> None:
        reader, writer = await asyncio.open_unix_connection(sock=companion.socket.dup(), limit=_MAX_LINE_BYTES)
        decoder = msgspec.json.Decoder(list[list[Phrase] | None])
        try:
            writer.write(as_line(self._sources))
            await reader.readuntil()
            owed = self.ready[writer] = deque()
            while True:
                phrases = decoder.decode(await reader.readuntil())
                owed.popleft()(phrases)
        finally:
            writer.transport.abort()
            for answer in self.ready.pop(writer, ()):
                answer(None)
