"""What front ends and workers say to each other, as MessagePack."""

from collections.abc import Callable
from typing import cast

import numpy as np
from msgspec import Struct, msgpack
from numpy.typing import NDArray

from evenvox.batching import Capacity

LONG_AUDIO_BYTES = 2**16  # ZeroMQ copies anything shorter


class Message(Struct, tag=True, array_like=True, gc=False):
    pass


class Hello(Message):
    """Answered with `Ready` once the worker can speak."""


class Segment(Message):
    """Speak one sentence or less.

    A worker never holds more of an utterance than the segments it was sent, and always runs those to their end.
    So a front end applies back-pressure by not sending the next, and a stalled client occupies no worker.
    """

    id: int
    model: str
    """A card's `architecture`."""
    tokens: list[int]
    speaker: int = 0
    speed: float = 1.0
    stretch: float = 1.0
    """How many times faster than that the front end plays it."""
    seed: int = 0
    """62 well-mixed bits."""
    lead_seconds: float | None = 0.0
    """Audio that the listener still has to play before this; None if nobody is listening yet (a whole file)."""
    timed: bool = False
    """Whether to send `Timing`."""
    details: bytes = b""
    """From the model's `Narrator`."""
    heard_samples: int = 0
    """Delivered by a worker that was since lost. They are made again, but not sent."""
    turn_seconds: float = 0.0
    """For a whole file, how long the work ahead of it from its own connection takes. Others may go first till then."""
    weights: str = ""
    """The card's, where several share the model. Only segments with the same ones share a batch."""


class Cancel(Message):
    id: int


class Served(Message):
    """Sent whenever the voices change, so that a worker can let go of the others."""

    weights: list[str]


class Ready(Message):
    unresumable: list[str]
    """The models whose audio does not follow from a seed, so that no worker can go on where another stopped."""


class Capacities(Message):
    """Comes before `Ready`, and again whenever the worker's pace changes."""

    capacities: dict[str, Capacity]


class Timing(Message):
    """Comes before a segment's audio if the model knows its durations by then, otherwise after."""

    token_ends: list[int]
    """In samples from the segment's start."""


class Audio(Message):
    pcm: bytes
    """Mono 16-bit samples at the model's rate."""

    @classmethod
    def of(cls, samples: NDArray[np.int16]) -> "Audio":
        """Without a copy, so they must never be written again. A view encodes as bytes do."""
        return cls(cast(bytes, samples.data.cast("B")))


class Attachment(Message):
    """Stands for the `Audio` in the next frame."""


class Memory(Message):
    """For the model's `Narrator`, to carry into the utterance's later segments."""

    memory: bytes


class Done(Message):
    pass


class Failed(Message):
    reason: str


Command = Hello | Segment | Cancel | Served
Event = Ready | Capacities | Timing | Audio | Attachment | Memory | Done | Failed
Report = list[tuple[int, Event]]
"""Everything a worker has for one front end after a batch, by segment id."""

_decode_report = msgpack.Decoder(Report).decode


def frames_of(report: Report) -> list[bytes]:
    """Long audio follows as it is, so that ZeroMQ's thread copies it and the worker's does not."""
    listed, attached = report.copy(), []
    for index, (segment_id, event) in enumerate(report):
        if type(event) is Audio and len(event.pcm) >= LONG_AUDIO_BYTES:
            listed[index] = segment_id, Attachment()
            attached.append(event.pcm)
    return [msgpack.encode(listed), *attached]


def report_from(next_frame: Callable[[], bytes]) -> Report:
    listed = _decode_report(next_frame())
    return [(segment_id, Audio(next_frame()) if type(event) is Attachment else event) for segment_id, event in listed]
