"""For a whole file: enough phrases side by side to fill the workers' batches."""

from collections import defaultdict
from functools import cached_property

from evenvox.batching import Demand
from evenvox.batching.admission import Kind
from evenvox.engine.frontend.ledger import Ticket
from evenvox.engine.frontend.requester import LEAST_PARTS, Requester
from evenvox.engine.frontend.script import Part

# The further parts that it may hold for each that its reader has taken. So one that never reads holds little.
GROWTH = 2
LAGGING_PARTS = 128  # requested in a row without a wait, which means that the workers are quicker than its reading
PARTS_PER_UNCHECKED = 32  # for so many that it holds, it may add one before it sums the ledger again


class FileRequester(Requester):
    _most_parts, _parts_in_a_row, _unchecked_parts = LEAST_PARTS, 0, 0

    @cached_property
    def _held_seconds(self) -> defaultdict[Ticket, float]:
        return defaultdict(float)

    @property
    def kind(self) -> Kind:
        return "file"

    def retire_part(self) -> None:
        self._held_seconds[self._tickets.of(self.parts[0].manner.role.card)] -= self.parts[0].seconds
        self._most_parts += GROWTH
        super().retire_part()
        if not self.parts or self.is_exhausted:  # otherwise the feed that is due does it, once for many parts
            self._update_ticket()

    def _has_room(self) -> bool:
        if self._in_progress and self._manner.role.narrator.awaits_memory:
            return False
        held = len(self.parts)
        if held < LEAST_PARTS or (held < self._most_parts and self._may_grow()):
            return True
        self._parts_in_a_row = 0
        return False

    def _may_grow(self) -> bool:
        if self._unchecked_parts:
            self._unchecked_parts -= 1
            return True
        if may_grow := all(map(Ticket.file_may_grow, self._held_seconds)):
            self._unchecked_parts = len(self.parts) // PARTS_PER_UNCHECKED
        return may_grow

    def _note_request(self, part: Part) -> tuple[None, float]:
        self._held_seconds[self.ticket] += part.seconds
        self._parts_in_a_row += part.phrase is not None
        if self._parts_in_a_row == LAGGING_PARTS:
            self._script.reading.call_for_scribes()
        return None, self.ticket.turn_seconds()

    def _update_ticket(self) -> None:
        for ticket, seconds in self._held_seconds.items():
            is_at_work = self._in_progress > 0 and ticket is self.ticket
            ticket.hold(Demand(files=is_at_work, file_seconds=seconds if self.parts else 0.0))
