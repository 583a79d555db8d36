"""What runs next. Pure Python: no tensors, no sockets, and the time is always an argument."""

from evenvox.batching.buckets import Buckets, ladder
from evenvox.batching.demand import SENTENCE_SECONDS, Capacity, Demand, Load
from evenvox.batching.line import Batch, Line, Task, Urgency, next_turn
from evenvox.batching.pages import Lease, PagePool, Slack
from evenvox.batching.playback import Playback
from evenvox.batching.queue import Queue
from evenvox.batching.ramp import Ramp, Relay
from evenvox.batching.roster import Roster

__all__ = [
    "SENTENCE_SECONDS",
    "Batch",
    "Buckets",
    "Capacity",
    "Demand",
    "Lease",
    "Line",
    "Load",
    "PagePool",
    "Playback",
    "Queue",
    "Ramp",
    "Relay",
    "Roster",
    "Slack",
    "Task",
    "Urgency",
    "ladder",
    "next_turn",
]
