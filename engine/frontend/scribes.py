"""Processes that phonemize long texts for a front end, since one GPU can speak faster than one core can read."""

import asyncio
import logging
import socket
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress

import msgspec

from evenvox.engine.frontend.scribe import Dictation
from evenvox.engine.models import Source
from evenvox.engine.models.card import Phrase
from evenvox.engine.processes.companion import Companion, as_line
from evenvox.engine.processes.environment import child_environment, usable_cores

log = logging.getLogger(__name__)

CORES_EACH, MOST_SCRIBES = 3, 6
_MAX_LINE_BYTES = 2**26

Answer = Callable[[list[list[Phrase] | None] | None], None]
"""Takes each sentence's phrases, or None if the scribe was lost."""


class Scribes:
    """Lives on one event loop. Once started, they last as long as this process, or until one of them is lost."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self.ready: dict[asyncio.StreamWriter, deque[Answer]] = {}
        """What each still owes."""
        self._sources = sources
        self._running: asyncio.Task[None] | None = None

    def start(self) -> None:
        """Unless they have been started."""
        if (not self._running or self._running.done()) and (count := min(usable_cores() // CORES_EACH, MOST_SCRIBES)):
            self._running = asyncio.create_task(self._run(count))

    def set_sources(self, sources: Sequence[Source]) -> None:
        """Those that know other voices end, and the next long text starts new ones."""
        if sources != self._sources:
            self._sources = sources
            if self._running:
                self._running.cancel()

    def ask(self, dictation: Dictation, answer: Answer) -> None:
        """Only while some are `ready`."""
        writer = min(self.ready, key=lambda each: len(self.ready[each]))
        writer.write(as_line(dictation))
        self.ready[writer].append(answer)

    async def _run(self, count: int) -> None:
        try:
            with ExitStack() as stack:
                companion, sockets = _start_scribes(count, stack)
                briefings = [as_line(self._sources), *[b""] * (count - 1)]
                talks = [asyncio.create_task(self._converse(*each)) for each in zip(sockets, briefings, strict=True)]
                try:
                    await asyncio.wait(talks, return_when=asyncio.FIRST_COMPLETED)
                finally:
                    companion.kill()  # and its forks, which ends every talk
                    await asyncio.gather(*talks)
            log.warning("A scribe has ended; the next long text starts others")
        except OSError as error:
            log.warning("Cannot start scribes, so long texts are slower: %s", error)

    async def _converse(self, scribe: socket.socket, briefing: bytes) -> None:
        reader, writer = await asyncio.open_unix_connection(sock=scribe.dup(), limit=_MAX_LINE_BYTES)
        decoder = msgspec.json.Decoder(list[list[Phrase] | None])
        try:
            with suppress(ConnectionError, asyncio.IncompleteReadError):
                writer.write(briefing)
                await reader.readuntil()
                owed = self.ready[writer] = deque()
                while True:
                    phrases = decoder.decode(await reader.readuntil())
                    owed.popleft()(phrases)
        finally:
            writer.transport.abort()
            for answer in self.ready.pop(writer, ()):
                answer(None)


def _start_scribes(count: int, stack: ExitStack) -> tuple[Companion, list[socket.socket]]:
    """The first, which forks the others, and a socket to each, which the `stack` closes."""
    with ExitStack() as handed_over:
        sockets, descriptors = [], []
        for _ in range(count - 1):
            ours, theirs = socket.socketpair()
            sockets.append(stack.enter_context(ours))
            handed_over.enter_context(theirs).setblocking(True)  # whatever `socket.setdefaulttimeout` was given
            descriptors.append(theirs.fileno())
        environment = child_environment() | {"OPENBLAS_NUM_THREADS": "1"}  # what forks should have no threads
        companion = Companion(
            Dictation.__module__, *map(str, descriptors), descriptors=descriptors, environment=environment
        )
    return companion, [stack.enter_context(companion.socket), *sockets]
