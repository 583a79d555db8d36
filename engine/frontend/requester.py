"""Asks the workers for a script's phrases, a little ahead of whoever takes the audio."""

import asyncio
import hashlib
import random
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Literal

from evenvox.batching.admission import Kind
from evenvox.engine.errors import SpeechError
from evenvox.engine.frontend.front_end import FrontEnd
from evenvox.engine.frontend.ledger import NOTHING, Ticket
from evenvox.engine.frontend.script import Part, Script
from evenvox.engine.frontend.tickets import Tickets
from evenvox.engine.messages import Audio, Done, Event, Failed, Memory, Segment
from evenvox.engine.options import Options

# How many parts may be requested and not yet taken. This bounds a stalled client's memory.
LEAST_PARTS = 2
PHRASED_PARTS_A_TURN = 16  # requesting them takes about as long as phonemizing one


class Requester(ABC):
    """Keeps `parts` topped up, in spoken order, and sets `news` whenever their consumer has something to look at.

    Subclasses say how far ahead to go, and what that asks of the workers.
    """

    def __init__(
        self, front_end: FrontEnd, script: Script, tickets: Tickets, options: Options, fail: Callable[[Exception], None]
    ) -> None:
        self._tickets, self.fail = tickets, fail
        self._manner = script.manner
        """That of the latest phrase to be requested, or of the one that waits to be."""
        self.ticket = tickets.of(self._manner.role.card)
        """That phrase's."""
        self._admitted: set[Ticket] = set()
        self.parts: deque[Part] = deque()
        self.news = asyncio.Event()
        self._front_end, self._script, self._options = front_end, script, options
        self._seed = random.getrandbits(64) if options.seed is None else options.seed
        self._state: Literal["new", "waiting", "started", "exhausted"] = "new"
        self._segments = self._in_progress = 0
        self._feed_is_due = False

    @property
    def is_exhausted(self) -> bool:
        """Whether no more parts will come."""
        return self._state == "exhausted"

    @property
    def is_being_served(self) -> bool:
        """Whether it is in line or with a worker."""
        return self._state == "waiting" or self._in_progress > 0

    @property
    def has_begun(self) -> bool:
        return self._segments > 0

    @property
    @abstractmethod
    def kind(self) -> Kind: ...

    @abstractmethod
    def _has_room(self) -> bool:
        """Whether to request another part now."""

    @abstractmethod
    def _note_request(self, part: Part) -> tuple[float | None, float]:
        """Returns its segment's `lead_seconds` and `turn_seconds`."""

    @abstractmethod
    def _update_ticket(self) -> None: ...

    def feed(self) -> None:
        """Request the next part if there is room. Few a turn, so that a long text delays no other connection."""
        self._feed_is_due = False
        try:
            for _ in range(PHRASED_PARTS_A_TURN):
                if self._state not in ("new", "started") or not self._has_room():
                    break
                self._advance()
                if not self._script.reading.is_next_phrased:
                    break
            self._update_ticket()
        except Exception as error:  # this runs from the event loop, where nobody would catch it
            self.fail(error)

    def start(self) -> None:
        self._state = "started"
        self.feed()

    def retire_part(self) -> None:
        """The consumer has taken all of the first part, which makes room for another."""
        self.parts.popleft()
        self._feed_soon()

    def stop(self) -> None:
        """Drop every part, here and in the workers."""
        self._state, self._in_progress = "exhausted", 0
        self.fail = _ignore  # so that it and its utterance are freed without a garbage collection
        while self.parts:
            self._front_end.pool.cancel(self.parts.pop().segment_id)
        self._front_end.admission.leave(self)
        for ticket in self._tickets.values():
            ticket.hold(NOTHING)
        self.news.set()

    def _feed_soon(self) -> None:
        if not self._feed_is_due and not self.is_exhausted:
            self._feed_is_due = True
            asyncio.get_running_loop().call_soon(self.feed)

    def _advance(self) -> None:
        script = self._script
        if self._state == "new" and self.kind == "long":  # a refusal then costs no reading
            self._front_end.admission.check(self.ticket, "long")
        if not (script.parts or script.read(self._feed_soon)):
            if script.has_ended and not script.has_more:
                self._state = "exhausted"
                self.news.set()
            return
        if script.parts and (part := script.parts[0]).phrase:
            if part.manner is not self._manner:
                self._manner = part.manner
                self._change_ticket(self._tickets.of(part.manner.role.card))
            if self.ticket not in self._admitted:
                self._state = "started" if self._apply() else "waiting"
        if script.parts and self._state != "waiting":
            self._request(script.parts.popleft())
        self._feed_soon()

    def _change_ticket(self, ticket: Ticket) -> None:
        self.ticket = ticket

    def _apply(self) -> bool:
        """Each model admits it at its first phrase. Only those known at the outset may refuse it, before any audio."""
        admission, cast = self._front_end.admission, self._script.reading.cast
        if not self.has_begun:
            for ticket in {self._tickets.of(role.card) for role in cast.roles.values() if role is not cast.lead}:
                admission.check(ticket, self.kind)
        self._admitted.add(self.ticket)
        return admission.admit(self)

    def _request(self, part: Part) -> None:
        card, narrator = part.manner.role.card, part.manner.role.narrator
        self.parts.append(part)
        lead_seconds, turn_seconds = self._note_request(part)
        if part.pause_samples or part.is_mark:
            self.news.set()
        if part.phrase is None:
            part.events.append(Done())
            return
        seed = hashlib.blake2b(f"{self._seed} {self._segments}".encode(), digest_size=8).digest()
        segment = Segment(
            id=0,
            model=card.architecture,
            tokens=part.phrase.tokens,
            speaker=narrator.speaker,
            speed=part.manner.speed,
            stretch=part.manner.stretch,
            seed=int.from_bytes(seed) >> 2,
            lead_seconds=lead_seconds,
            timed=self._options.timestamps,
            details=narrator.details(part.phrase),
            turn_seconds=turn_seconds,
            weights=card.weights,
        )
        part.segment_id = self._front_end.pool.submit(segment, part.seconds, partial(self._on_event, part))
        self._segments += 1
        self._in_progress += 1

    def _on_event(self, part: Part, event: Event) -> None:
        try:
            if part.trimmer and isinstance(event, Audio):  # here, so that the listener's lead counts what it gets
                event = Audio(part.trimmer.convert(event.pcm))
            self._note_event(part, event)
        except Exception as error:  # or it would cost the other utterances in the same report
            self.fail(error)
        if not isinstance(event, Memory):
            part.events.append(event)
            self.news.set()

    def _note_event(self, part: Part, event: Event) -> None:
        if isinstance(event, Done):
            self._in_progress -= 1
            self._update_ticket()  # now, or the next request of a client that hears this one end could find no room
            self._feed_soon()
        elif isinstance(event, Memory):
            part.manner.role.narrator.remember(event.memory)
        elif isinstance(event, Failed):
            raise SpeechError("internal", event.reason)


def _ignore(_: Exception) -> None:
    pass
