"""Whether a newcomer starts now, waits its turn, or is refused."""

from collections.abc import MutableSequence
from typing import Literal, NamedTuple

from evenvox.batching.demand import MAX_LISTENING, Capacity, Load

CONNECTION_SHARE = 0.5
# How many may be ahead of one who waits: if they came together, and if the line has stood for longer than that.
# Those who have just started count too, so on a GPU, where they are hundreds, nobody waits.
BURST_AHEAD, BURST_SECONDS, STEADY_AHEAD = 64, 3.0, 16
TIGHT_ROOMS = 10  # after an overflow, nobody may wait for the time that this many take
LULL_SECONDS = 1.0  # or until the workers are idle and nobody has asked for this long

# Past the two phrases that each may always hold, whole files share this many rooms. They fill batches with half.
FILE_ROOMS = 4
# No file is admitted past either: the first bounds its wait, and the second the memory, at about 1 GB.
MAX_FILE_ROOMS, MAX_FILE_SECONDS = 100, 20_000

Reason = Literal["listeners", "queue", "files", "connection"]
Kind = Literal["short", "open", "long", "file"]
"""A request: live with all of a short text, live with a short text so far, live with a long text, or a whole file."""


class Newcomer(NamedTuple):
    kind: Kind
    model: Capacity
    load: Load
    own: Load
    """The part of `load` that its connection has."""

    def obstacle(self, *, burst: bool = True) -> Reason | None:
        """What keeps it from starting now."""
        kind, model, load, own = self
        if kind == "file":
            if file_share(load) > 1:
                return "files"
            return "connection" if file_share(own) > CONNECTION_SHARE else None
        if not (load.listening or load.starting):
            return None
        share, rooms = 1 / model.speed, 1 + burst * model.burst_seconds / model.room_seconds
        # A short text fits in the time that listeners leave, so only the queue limits it.
        if kind != "short" and load.listening + (share if kind == "long" else 0) > MAX_LISTENING:
            return "listeners"
        if own.listening - share > CONNECTION_SHARE * MAX_LISTENING or own.starting > CONNECTION_SHARE * rooms:
            return "connection"
        spare = 1 - load.listening - share if load.listening else 1  # beside others, it too must be kept playing
        return "queue" if load.starting > rooms * max(spare, 0) else None

    def lasting_obstacle(self) -> Reason | None:
        """What would still be in its way for minutes, when all ordinary requests had ended."""
        if self.kind != "file" and not self.load.lasting:
            return None
        left = (load._replace(listening=load.lasting, starting=0) for load in (self.load, self.own))
        return Newcomer(self.kind, self.model, *left).obstacle()


class Gate:
    """One model's door. A burst may wait, since it will clear. A line that overflows will not, and is then closed.

    All front ends share the one cell of `tight_until`. One that had not seen the overflow would let in everybody who
    came its way, fall ever further behind, and hold the room that the others were waiting for.
    """

    def __init__(self, tight_until: MutableSequence[float]) -> None:
        self._tight_until, self._asked_at = tight_until, 0.0

    def judge(self, newcomer: Newcomer, line_seconds: float, now: float) -> Literal["start", "wait"] | Reason:
        """`line_seconds` is how long there has been somebody waiting."""
        _, model, load, own = newcomer
        lull_seconds, self._asked_at = now - self._asked_at, now
        if not load.backlog_seconds and lull_seconds > min(LULL_SECONDS, model.queue_seconds):
            self._tight_until[0] = 0.0
        is_tight = now < self._tight_until[0]
        if not (obstacle := newcomer.obstacle(burst=not is_tight)):
            return "start"
        if lasting := newcomer.lasting_obstacle():
            return lasting
        if own.queued >= CONNECTION_SHARE * BURST_AHEAD:
            return "connection"
        is_burst = line_seconds < max(BURST_SECONDS, model.queue_seconds)
        if not is_tight and load.queued < (BURST_AHEAD if is_burst else STEADY_AHEAD):
            return "wait"
        if obstacle != "connection":
            self._tight_until[0] = now + TIGHT_ROOMS * model.queue_seconds
        return obstacle


def file_may_grow(own_rooms: float, load: Load) -> bool:
    """Each may hold as much as is still free, so readers that stall never hold all of it between them."""
    return own_rooms < FILE_ROOMS - load.file_rooms


def file_share(load: Load) -> float:
    return max(load.file_rooms / MAX_FILE_ROOMS, load.file_seconds / MAX_FILE_SECONDS)


def shares_of_limits(load: Load) -> dict[str, float]:
    return {"listeners": load.listening / MAX_LISTENING, "queue": load.starting, "files": file_share(load)}
