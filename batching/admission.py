"""Whether there is room for one more. Amounts are seconds of speech, so that they add up over processes."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, Self

SENTENCE_SECONDS = 4.0
# A room is the largest of these.
PIPELINES_QUEUED, LEAST_QUEUE_SECONDS, LEAST_SENTENCES = 1.8, 0.1, 4
# A burst may add this many sentences, or what can be made in a time within these bounds.
BURST_SENTENCES, SHORTEST_BURST_SECONDS, LONGEST_BURST_SECONDS = 15, 0.2, 3.0

MAX_LISTENING = 0.9
FILING_ROOMS = 100
CONNECTION_SHARE = 0.5
TIGHT_ROOMS = 10  # after a refusal, bursts are not allowed for the time that this many take

Reason = Literal["listeners", "queue", "files", "connection"]
Kind = Literal["short", "open", "long", "file"]
"""A request: live with all of a short text, live with a short text so far, live with a long text, or a whole file."""


class Capacity(NamedTuple):
    """What workers can do with one model."""

    speed: float
    """Times real time, in full batches."""
    room_seconds: float
    """The speech that must be under way to reach that speed. More would only wait."""

    @classmethod
    def of(cls, speed: float, sentence_seconds: float) -> Self:
        """`sentence_seconds` is how long a sentence takes if each of its batches is full."""
        queue_seconds = max(PIPELINES_QUEUED * sentence_seconds, LEAST_QUEUE_SECONDS)
        return cls(speed, max(speed * queue_seconds, LEAST_SENTENCES * SENTENCE_SECONDS))

    @property
    def burst_rooms(self) -> float:
        seconds = BURST_SENTENCES * SENTENCE_SECONDS / self.speed
        return 1 + self.speed * min(max(seconds, SHORTEST_BURST_SECONDS), LONGEST_BURST_SECONDS) / self.room_seconds


class Load(NamedTuple):
    listening: float = 0.0
    """The share of the workers' time that listeners with more text to come will need."""
    starting: float = 0.0
    """In rooms, the sentences under way that somebody needs soon."""
    filing: float = 0.0
    """In rooms, one sentence of each whole file."""

    @classmethod
    def of(cls, demands: Iterable[tuple[Capacity, float, float, float]]) -> Self:
        """From each model's listeners, seconds of speech needed soon, and whole files."""
        listening = starting = filing = 0.0
        for (speed, room_seconds), listeners, starting_seconds, files in demands:
            listening += listeners / speed
            starting += starting_seconds / room_seconds
            filing += files * SENTENCE_SECONDS / room_seconds
        return cls(listening, starting, filing)

    def shares_of_limits(self) -> dict[Reason, float]:
        return {
            "listeners": self.listening / MAX_LISTENING,
            "queue": self.starting,
            "files": self.filing / FILING_ROOMS,
        }


class Gate:
    """A burst may queue, since it will clear. A queue that overflows will not, and is then kept short."""

    def __init__(self) -> None:
        self._tight_until = 0.0

    def refusal(self, kind: Kind, model: Capacity, load: Load, own: Load, now: float) -> Reason | None:
        """`own` is the part of `load` that the newcomer's connection already has."""
        if kind == "file":
            if load.filing > FILING_ROOMS:
                return "files"
            return "connection" if own.filing > CONNECTION_SHARE * FILING_ROOMS else None
        if not (load.listening or load.starting):
            self._tight_until -= (self._tight_until - now) / 2  # one lull may be chance
            return None
        share, rooms = 1 / model.speed, 1 if now < self._tight_until else model.burst_rooms
        # A short text fits in the time that listeners leave, so only the queue limits it.
        if kind != "short" and load.listening + (share if kind == "long" else 0) > MAX_LISTENING:
            return "listeners"
        if own.listening - share > CONNECTION_SHARE * MAX_LISTENING or own.starting > CONNECTION_SHARE * rooms:
            return "connection"
        if load.starting > rooms * max(1 - load.listening, 0):
            self._tight_until = now + TIGHT_ROOMS * model.room_seconds / model.speed
            return "queue"
        return None
