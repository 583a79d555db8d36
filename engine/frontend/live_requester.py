"""For a listener: one phrase at a time, each in time to keep them playing."""

import time
from functools import cached_property

from evenvox.batching import Demand
from evenvox.batching.admission import Kind
from evenvox.engine.frontend.ledger import NOTHING, Ticket
from evenvox.engine.frontend.listener import Listener
from evenvox.engine.frontend.requester import LEAST_PARTS, Requester
from evenvox.engine.frontend.script import Part
from evenvox.engine.messages import Audio, Event

SHORT_CHARS = 300
LASTING_SECONDS = 120.0  # nobody is made to wait for the end of a text with more than this to go
AMPLE_LEAD_SECONDS = 1.0  # a listener with more than this left to play does not need its next phrase soon


class LiveRequester(Requester):
    _is_hurried = False
    """Whether the latest phrase was needed soon."""

    @cached_property
    def _listener(self) -> Listener:
        return Listener()

    @property
    def kind(self) -> Kind:
        script = self._script
        return "long" if script.chars > SHORT_CHARS else "short" if script.has_ended else "open"

    def _has_room(self) -> bool:
        return len(self.parts) < LEAST_PARTS and not self._in_progress

    def _change_ticket(self, ticket: Ticket) -> None:
        self.ticket.hold(NOTHING)  # a listener hears one model at a time
        self.ticket = ticket

    def _apply(self) -> bool:
        self._listener.await_speech(time.monotonic())
        return super()._apply()

    def _note_request(self, part: Part) -> tuple[float, float]:
        now, manner = time.monotonic(), part.manner
        self._listener.expect(part.pause_samples / manner.sample_rate, part.seconds / manner.stretch, now)
        lead_seconds = self._listener.lead_seconds(now)
        self._is_hurried = lead_seconds < AMPLE_LEAD_SECONDS or self.kind == "short"
        return lead_seconds, 0.0

    def _note_event(self, part: Part, event: Event) -> None:
        if isinstance(event, Audio):
            rate = part.manner.sample_rate * part.manner.stretch
            self._listener.hear(len(event.pcm) / 2 / rate, time.monotonic())
        else:
            super()._note_event(part, event)

    def _update_ticket(self) -> None:
        script = self._script
        if self._state in ("new", "exhausted"):
            self.ticket.hold(NOTHING)
            return
        if not script.parts:
            script.reading.look_ahead()  # to know whether more will come
        left_seconds = script.seconds_left
        appetite = self._manner.stretch * self._listener.speech_share
        lasting = appetite if left_seconds > LASTING_SECONDS else 0.0
        if self._state == "waiting":
            self.ticket.hold(Demand(lasting=lasting, owed_seconds=left_seconds, queued=1))
        elif self._in_progress:
            listeners, seconds = appetite * (script.has_more or self.kind != "short"), self.parts[-1].seconds
            hurried = float(self._is_hurried)
            self.ticket.hold(Demand(listeners, lasting, hurried * seconds, left_seconds + seconds, hurried))
        elif script.has_more:  # a reader that has not asked for more by the time it runs dry has gone
            lead_seconds = self._listener.lead_seconds(time.monotonic())
            self.ticket.hold(Demand(appetite, lasting, owed_seconds=left_seconds), lead_seconds)
        else:
            self.ticket.hold(NOTHING)
