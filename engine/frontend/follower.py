"""Keeps a front end's catalog in step with the server's shelf, and asks for the voices that must be fetched."""

import asyncio
import logging
import time
from collections.abc import Callable, Mapping

from evenvox.engine.errors import SetupError, SpeechError
from evenvox.engine.frontend.catalog import load_languages
from evenvox.engine.models import Source, open_card
from evenvox.engine.models.card import Card
from evenvox.engine.models.piper.offered import OfferedCard
from evenvox.engine.voices.noticeboard import Noticeboard
from evenvox.engine.voices.shelf import Shelf

log = logging.getLogger(__name__)

POLL_SECONDS = 0.2
FETCH_SECONDS, CATCHING_UP_SECONDS = 600, 10


class Follower:
    def __init__(self, shelf: Shelf, opened: Mapping[Source, Card]) -> None:
        self.shelf = shelf
        self._opened = {source: opened.get(source) or open_card(source) for source in shelf.sources}
        self._offered = {offer.key: OfferedCard(offer, shelf.architectures[0]) for offer in shelf.offers}
        self._fetches: dict[str, asyncio.Task[None]] = {}
        self._changed = asyncio.Condition()

    @property
    def cards(self) -> list[Card]:
        """The installed ones first."""
        names = {card.id for card in self._opened.values()}
        return [*self._opened.values(), *(card for name, card in self._offered.items() if name not in names)]

    @property
    def given_cards(self) -> list[Card]:
        """Those of `--model` and `--voices`."""
        return [card for source, card in self._opened.items() if source not in self.shelf.fetched.values()]

    async def follow(self, noticeboard: Noticeboard, row: int, on_change: Callable[[], None]) -> None:
        self._wishes, self._followed, edition = noticeboard.wishes.map(), noticeboard.followed.map(), b""
        while True:
            if noticeboard.edition() != edition:
                edition, shelf = noticeboard.read()
                self._opened, self.shelf = await asyncio.to_thread(self._open, shelf), shelf
                on_change()
                self._followed[row] = shelf.number
                async with self._changed:
                    self._changed.notify_all()
            await asyncio.sleep(POLL_SECONDS)

    async def everywhere(self, condition: Callable[[], object]) -> None:
        """Until it holds, and the other front ends have caught up. One that is down is not awaited for long."""
        await self._until(condition)
        number, give_up_at = self.shelf.number, time.monotonic() + CATCHING_UP_SECONDS
        while self._followed.min() < number and time.monotonic() < give_up_at:
            await asyncio.sleep(POLL_SECONDS / 4)

    async def _until(self, condition: Callable[[], object]) -> None:
        """It is tried at each change of the shelf."""
        async with self._changed:
            await self._changed.wait_for(condition)

    def fetch(self, name: str) -> asyncio.Task[None]:
        """It ends once an offered voice is among the installed `cards`. All who wait for that voice share it."""
        if name not in self._fetches or self._fetches[name].done():
            task = self._fetches[name] = asyncio.create_task(self._fetched(name))
            task.add_done_callback(lambda _: task.cancelled() or task.exception())  # all may have left
        return self._fetches[name]

    async def _fetched(self, name: str) -> None:
        index = list(self._offered).index(name)

        def is_settled() -> bool:
            if any(card.id == name for card in self._opened.values()):
                return True
            if name in self.shelf.unavailable:
                raise SpeechError(
                    "internal", f"voice {name!r} could not be fetched; the server's log says why", "voice"
                )
            self._wishes[index] = True
            return False

        try:
            await asyncio.wait_for(self._until(is_settled), FETCH_SECONDS)
        except TimeoutError:
            raise SpeechError("overloaded", f"voice {name!r} is still being fetched; try again", "voice") from None

    def _open(self, shelf: Shelf) -> dict[Source, Card]:
        opened = {}
        for source in shelf.sources:
            try:
                opened[source] = self._opened.get(source) or load_languages(open_card(source))
            except SetupError as error:  # its file has gone since, so the next shelf will not have it
                log.warning("%s", error)
        return opened
