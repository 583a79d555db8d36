"""For a whole file: enough phrases side by side to fill the workers' batches."""

from evenvox.batching import Demand
from evenvox.batching.admission import Kind
from evenvox.engine.frontend.requester import LEAST_PARTS, Requester
from evenvox.engine.frontend.script import Part

# The further parts that it may hold for each that its reader has taken. So one that never reads holds little.
GROWTH = 2
LAGGING_PARTS = 256  # requested in a row without a wait, which means that the workers are quicker than its reading


class FileRequester(Requester):
    _most_parts, _parts_in_a_row = LEAST_PARTS, 0
    _held_seconds = 0.0

    @property
    def kind(self) -> Kind:
        return "file"

    def retire_part(self) -> None:
        self._held_seconds -= self.parts[0].seconds
        self._most_parts += GROWTH
        super().retire_part()
        self._update_ticket()

    def _has_room(self) -> bool:
        if self._in_progress and self._script.reading.narrator.awaits_memory:
            return False
        held = len(self.parts)
        if held < LEAST_PARTS or (held < self._most_parts and self.ticket.file_may_grow()):
            return True
        self._parts_in_a_row = 0
        return False

    def _note_request(self, part: Part) -> tuple[None, float]:
        self._held_seconds += part.seconds
        self._parts_in_a_row += part.phrase is not None
        if self._parts_in_a_row == LAGGING_PARTS:
            self._script.reading.call_for_scribes()
        return None, self.ticket.turn_seconds()

    def _update_ticket(self) -> None:
        self.ticket.hold(Demand(files=self._in_progress > 0, file_seconds=self._held_seconds if self.parts else 0.0))
