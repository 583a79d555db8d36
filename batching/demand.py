"""What workers can do, what utterances ask of them, and the one as a share of the other."""

import math
from collections.abc import Iterable
from typing import NamedTuple, Self

SENTENCE_SECONDS = 4.0
# A room is the largest of these.
PIPELINES_QUEUED, LEAST_QUEUE_SECONDS, LEAST_SENTENCES = 1.6, 0.1, 4
VOICES_QUEUE_SECONDS = 0.3  # each voice fills batches of its own, so many make a room longer, up to this
# The work that a burst may add to a room. Until a worker knows its pace, it is often quicker than it thinks.
BURST_WORK_SECONDS, UNSURE_BURST_WORK_SECONDS = 0.2, 0.6
# Models queue together unless one is this many times faster. The workers let the faster go first.
PEER_RATIO = 2
MAX_LISTENING = 0.9
FASTER_SHARE = 0.1  # of the workers' time, which slower models' listeners never keep from a faster one's


class Capacity(NamedTuple):
    """What workers can do with one model."""

    speed: float
    """Times real time, in full batches."""
    room_seconds: float
    """A *room*: the speech that must be under way to reach that speed. More would only wait."""
    burst_seconds: float
    """The speech that a burst may put on the workers besides."""

    @classmethod
    def of(
        cls, speed: float, sentence_seconds: float, rows: int = 0, *, voices: float = 1, is_sure: bool = True
    ) -> Self:
        """`sentence_seconds` is how long a sentence takes if each of its batches is full, and `rows` fill one."""
        one_voice = PIPELINES_QUEUED * sentence_seconds
        queue_seconds = max(one_voice, min(voices * one_voice, VOICES_QUEUE_SECONDS), LEAST_QUEUE_SECONDS)
        room_seconds = max(speed * queue_seconds, max(LEAST_SENTENCES, rows) * SENTENCE_SECONDS)
        return cls(speed, room_seconds, speed * (BURST_WORK_SECONDS if is_sure else UNSURE_BURST_WORK_SECONDS))

    @property
    def queue_seconds(self) -> float:
        """How long it takes to speak a room."""
        return self.room_seconds / self.speed

    def is_peer(self, other: "Capacity") -> bool:
        return 1 / PEER_RATIO < self.speed / other.speed < PEER_RATIO


class Demand(NamedTuple):
    """What one utterance, or many, ask of one model. Seconds are of the model's speech, so that they add up."""

    listeners: float = 0.0
    """The speech played each second by streams that have more to come."""
    lasting: float = 0.0
    """The same for those, playing or queued, that have minutes to go."""
    starting_seconds: float = 0.0
    """Under way, and needed soon."""
    owed_seconds: float = 0.0
    """All that live streams have yet to get."""
    queued: float = 0.0
    """Requests that wait to start, or whose speech under way is needed soon."""
    files: float = 0.0
    """Whole files that the workers are making."""
    file_seconds: float = 0.0
    """Requested for whole files, and not yet taken by their readers."""


class Load(NamedTuple):
    listening: float = 0.0
    """The share of the workers' time that `Demand.listeners` will need."""
    lasting: float = 0.0
    starting: float = 0.0
    """In rooms."""
    backlog_seconds: float = 0.0
    """The workers' time for all that is owed."""
    queued: float = 0.0
    filing: float = 0.0
    """In rooms, one sentence of each of the `Demand.files`."""
    file_rooms: float = 0.0
    file_seconds: float = 0.0

    @classmethod
    def of(cls, demands: Iterable[tuple[Capacity, Demand]], seen_by: Capacity | None = None) -> Self:
        """A newcomer to the model `seen_by` queues only behind its peers, and slower models always leave it a place."""
        listening = lasting = starting = backlog_seconds = queued = filing = file_rooms = file_seconds = 0.0
        slower_room = math.inf if seen_by is None else MAX_LISTENING - max(FASTER_SHARE, 1.001 / seen_by.speed)
        listening_left = lasting_left = max(slower_room, 0.0)
        for model, demand in demands:
            own_listening, own_lasting = demand.listeners / model.speed, demand.lasting / model.speed
            if seen_by is None or model.is_peer(seen_by):
                starting += demand.starting_seconds / model.room_seconds
                queued += demand.queued
            elif model.speed < seen_by.speed:
                own_listening, own_lasting = min(own_listening, listening_left), min(own_lasting, lasting_left)
                listening_left, lasting_left = listening_left - own_listening, lasting_left - own_lasting
            listening += own_listening
            lasting += own_lasting
            backlog_seconds += demand.owed_seconds / model.speed
            filing += demand.files * SENTENCE_SECONDS / model.room_seconds
            file_rooms += demand.file_seconds / model.room_seconds
            file_seconds += demand.file_seconds
        return cls(listening, lasting, starting, backlog_seconds, queued, filing, file_rooms, file_seconds)
