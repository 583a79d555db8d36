# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""`sample` in one kernel."""

import math

import triton
import triton.language as tl
from torch import Tensor

from evenvox.engine.kernels import noise

BLOCK = 512
GOLDEN, TURN = tl.constexpr(noise.GOLDEN), tl.constexpr(2 * math.pi)
(FIRST_SHIFT, FIRST_MIXER), (SECOND_SHIFT, SECOND_MIXER) = (map(tl.constexpr, each) for each in noise.MIXERS)


@triton.jit
def _mixed(bits, shift, multiplier):
    return (bits ^ (bits.to(tl.uint64) >> shift).to(tl.int64)) * multiplier


@triton.jit
def _fraction(bits, lowest):
    return (((bits >> lowest) & (2**23 - 1)).to(tl.int32).to(tl.float32) + 0.5) / 2**23


@triton.jit
def polar_normal(counters):
    """A radius, and an angle in turns. The radius times the angle's cosine is `noise.normal`."""
    bits = _mixed(_mixed(counters * GOLDEN, FIRST_SHIFT, FIRST_MIXER), SECOND_SHIFT, SECOND_MIXER)
    return tl.sqrt(-2 * tl.log(_fraction(bits, 41))), _fraction(bits, 18)


@triton.jit(do_not_specialize=["length"], do_not_specialize_on_alignment=["rows", "keys"])
def sample_kernel(priors, rows, keys, scale, y, length, CHANNELS: tl.constexpr, BLOCK: tl.constexpr):
    cells = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    frames, channels = cells // CHANNELS, cells % CHANNELS
    inside = frames < length
    row = tl.load(rows + frames, inside, other=-1)
    means = priors + row * (2 * CHANNELS) + channels
    mean, log_deviation = tl.load(means, row >= 0).to(tl.float32), tl.load(means + CHANNELS, row >= 0).to(tl.float32)

    radius, turns = polar_normal(tl.load(keys + frames, inside) * CHANNELS + channels)
    drawn = mean + radius * tl.cos(turns * TURN) * tl.exp(log_deviation) * tl.load(scale)
    half: tl.constexpr = CHANNELS // 2
    tl.store(y + (channels // half * length + frames) * half + channels % half, tl.where(row >= 0, drawn, 0.0), inside)


def sample(priors: Tensor, rows: Tensor, keys: Tensor, scale: Tensor) -> Tensor:
    channels = priors.shape[1] // 2
    y = priors.new_empty(2, len(rows), channels // 2)
    sample_kernel[(triton.cdiv(y.numel(), BLOCK),)](priors, rows, keys, scale, y, len(rows), channels, BLOCK)
    return y
