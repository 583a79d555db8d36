"""What runs next. Pure Python: no tensors, no sockets, and the time is always an argument."""

from evenvox.batching.buckets import Buckets, ladder
from evenvox.batching.playback import Playback
from evenvox.batching.ramp import Ramp
from evenvox.batching.scheduler import Batch, Queue, Task, Urgency, next_queue

__all__ = ["Batch", "Buckets", "Playback", "Queue", "Ramp", "Task", "Urgency", "ladder", "next_queue"]
