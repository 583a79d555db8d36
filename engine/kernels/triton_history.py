# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""`remember` in one kernel, which touches only the rows that are kept."""

import triton
import triton.language as tl
from torch import Tensor

from evenvox.engine.kernels.history import History


@triton.jit
def remember_kernel(
    rings, x, timeline, x_stride, timeline_stride,
    SPAN: tl.constexpr, CHANNELS: tl.constexpr, BLOCK_CHANNELS: tl.constexpr,
):  # fmt: skip
    row = tl.program_id(0)
    entry = timeline + row * timeline_stride
    time, slot, end = tl.load(entry), tl.load(entry + 1), tl.load(entry + 3)
    if (time >= end - SPAN) & (time < end):
        channels = tl.arange(0, BLOCK_CHANNELS)
        values = tl.load(x + row * x_stride + channels, channels < CHANNELS)
        tl.store(rings + (slot * SPAN + time % SPAN) * CHANNELS + channels, values, channels < CHANNELS)


def remember(history: History, x: Tensor, timeline: Tensor) -> None:
    rows, channels = x.shape
    remember_kernel[(rows,)](
        history.rings, x, timeline, x.stride(0), timeline.stride(0),
        SPAN=history.span, CHANNELS=channels, BLOCK_CHANNELS=triton.next_power_of_2(channels), num_warps=2,
    )  # fmt: skip
