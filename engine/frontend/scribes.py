"""Processes that phonemize long texts for a front end, since one GPU can speak faster than one core can read."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress

import msgspec

from evenvox.engine.frontend.scribe import Order
from evenvox.engine.models import Source
from evenvox.engine.models.card import Phrase
from evenvox.engine.processes.companion import Companion, as_line
from evenvox.engine.processes.devices import usable_cores

log = logging.getLogger(__name__)

WORTH_SPEED = 3000  # times real time; a front end keeps up with slower workers by itself
CORES_EACH, MOST_SCRIBES = 4, 3
_MAX_LINE_BYTES = 2**26

Answer = Callable[[list[list[Phrase]] | None], None]
"""Takes each sentence's phrases, or None if the scribe was lost."""


class Scribes:
    """Lives on one event loop. Once started, they last as long as this process."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self.ready: dict[asyncio.StreamWriter, deque[Answer]] = {}
        """What each still owes."""
        self._sources = sources
        self._running: dict[asyncio.Task[None], asyncio.Event] = {}

    def start(self, speed: float) -> None:
        """Starts those that are missing, if workers of this speed need any."""
        if self._sources and speed >= WORTH_SPEED:
            for _ in range(min(usable_cores() // CORES_EACH, MOST_SCRIBES) - len(self._running)):
                settled = asyncio.Event()
                task = asyncio.create_task(self._run(settled))
                self._running[task] = settled
                task.add_done_callback(self._running.pop)

    async def wait_until_started(self) -> None:
        for settled in list(self._running.values()):
            await settled.wait()

    def ask(self, order: Order, answer: Answer) -> None:
        """Only while some are `ready`."""
        writer = min(self.ready, key=lambda each: len(self.ready[each]))
        writer.write(as_line(order))
        self.ready[writer].append(answer)

    async def _run(self, settled: asyncio.Event) -> None:
        try:
            companion = Companion("evenvox.engine.frontend.scribe")
            try:
                with companion.socket, suppress(ConnectionError, asyncio.IncompleteReadError):
                    await self._converse(companion, settled)
            finally:
                status = companion.kill()
            log.warning("A scribe ended with status %d; the next long text starts another", status)
        except OSError as error:
            log.warning("Cannot start a scribe, so long texts are slower: %s", error)
        finally:
            settled.set()

    async def _converse(self, companion: Companion, settled: asyncio.Event) -> None:
        reader, writer = await asyncio.open_unix_connection(sock=companion.socket.dup(), limit=_MAX_LINE_BYTES)
        decoder = msgspec.json.Decoder(list[list[Phrase]])
        try:
            writer.write(as_line(self._sources))
            await reader.readuntil()
            owed = self.ready[writer] = deque()
            settled.set()
            while True:
                phrases = decoder.decode(await reader.readuntil())
                owed.popleft()(phrases)
        finally:
            writer.transport.abort()
            for answer in self.ready.pop(writer, ()):
                answer(None)
