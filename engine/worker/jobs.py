"""What the batcher keeps track of: segments in progress, and batches on the device."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

from evenvox.batching import Batch, Playback, Slack, Task, Urgency
from evenvox.engine.messages import Failed, Segment
from evenvox.engine.stage import Speaking, Stage


@dataclass(slots=True, eq=False)
class Job:
    key: Hashable
    segment: Segment
    speaking: Speaking
    arrived: float
    place: float
    """Orders it until its listener is playing, or throughout if it has none."""
    playback: Playback | None
    """None for whole-file work."""
    queuing: bool
    """Whether it is a listener's first, and has yet to be in a batch."""
    made_bytes: int = 0
    steps: "list[tuple[Stage[Any, Any], int]]" = field(default_factory=list)
    """The positions that it has filled."""
    awaits: Any = None
    """The `Step`, `Claim` or `Future` that it last yielded."""
    task: "Task[Job] | None" = None
    abandoned: bool = False

    def standing(self, work_seconds: float = 0.0) -> tuple[Urgency, float]:
        if self.playback is None:
            return Urgency.WHOLE_FILE, self.place
        if not self.playback.delivered_seconds:
            return Urgency.FIRST_AUDIO, self.place
        return Urgency.PLAYING, self.playback.deadline(work_seconds)

    def slack(self) -> Slack:
        return self.playback is None, self.standing()[1]


@dataclass(slots=True, eq=False)
class Flight:
    """A batch on the device."""

    stage: Stage[Any, Any]
    batch: Batch[Job]
    launched: float
    landed: Callable[[], bool]
    outputs: Callable[[], list[Any]] | Failed
    """`Failed` if its launch was."""
