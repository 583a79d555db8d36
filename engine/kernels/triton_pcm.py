# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""`conv_to_pcm` in one kernel.

With one output channel, a product's columns would be idle. So a row of it is a run of neighbouring samples, and the
weights are laid out once for each, shifted: the input is then read little more than once, and not once for each tap.
"""

import triton
import triton.language as tl
from torch import Tensor

from evenvox.engine.kernels import pcm as plain
from evenvox.engine.kernels.conv import Conv
from evenvox.engine.kernels.triton_native import tanh

KNEE = tl.constexpr(plain.KNEE)
RUN, RUNS, STEP = tl.constexpr(16), tl.constexpr(128), tl.constexpr(64)


@triton.jit
def to_pcm(loud):
    linear = tl.clamp(loud, -KNEE, KNEE)
    excess = (loud - linear) / (1 - KNEE)
    bent = linear + (1 - KNEE) * excess / (1 + tl.abs(excess))
    return tl.floor(bent * 32767 + 0.5).to(tl.int16)


@triton.jit(do_not_specialize=["length"])
def pcm_kernel(x, weight, gains, pcm, length, INPUTS: tl.constexpr, TAPS: tl.constexpr, FRAME: tl.constexpr):
    firsts, within = (tl.program_id(0) * RUNS + tl.arange(0, RUNS)) * RUN, tl.arange(0, RUN)
    total = tl.zeros((RUNS, RUN), tl.float32)
    for start in range(0, (RUN + TAPS - 1) * INPUTS, STEP):
        columns = tl.multiple_of(start, STEP) + tl.arange(0, STEP)
        cells = (firsts[:, None] - TAPS // 2) * INPUTS + columns[None, :]
        values = tl.load(x + cells, (cells >= 0) & (cells < length * INPUTS), other=0.0)
        places = columns[:, None] - within[None, :] * INPUTS
        total = tl.dot(values, tl.load(weight + places, (places >= 0) & (places < TAPS * INPUTS), other=0.0), total)

    samples = firsts[:, None] + within[None, :]
    loud = tanh(total) * tl.load(gains + samples // FRAME, samples < length)
    tl.store(pcm + samples, to_pcm(loud), samples < length)


def conv_to_pcm(x: Tensor, conv: Conv, gains: Tensor, pcm: Tensor) -> None:
    _, taps, inputs = conv.weight.shape
    programs = triton.cdiv(len(x), RUN.value * RUNS.value)
    pcm_kernel[(programs,)](x, conv.weight, gains, pcm, len(x), inputs, taps, pcm.shape[1], num_stages=4)
