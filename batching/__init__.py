"""What runs next. Pure Python: no tensors, no sockets, and the time is always an argument."""

from evenvox.batching.admission import SENTENCE_SECONDS, Capacity, Gate, Kind, Load, Reason
from evenvox.batching.buckets import Buckets, ladder
from evenvox.batching.line import Batch, Line, Task, Urgency, horizon, next_line
from evenvox.batching.pages import Lease, PagePool, Slack
from evenvox.batching.playback import Playback
from evenvox.batching.queue import Queue
from evenvox.batching.ramp import Ramp
from evenvox.batching.roster import Roster

__all__ = [
    "SENTENCE_SECONDS",
    "Batch",
    "Buckets",
    "Capacity",
    "Gate",
    "Kind",
    "Lease",
    "Line",
    "Load",
    "PagePool",
    "Playback",
    "Queue",
    "Ramp",
    "Reason",
    "Roster",
    "Slack",
    "Task",
    "Urgency",
    "horizon",
    "ladder",
    "next_line",
]
