# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""`attend_short` in one kernel: a program for each row and kv head, which holds the whole history at once.

It serves batches of many rows, where a program for each query head would read each history several times.
"""

import triton
import triton.language as tl
from torch import Tensor

from evenvox.engine.kernels.attention.rotary import HeadNorms

FEW_PROGRAMS = 512  # beyond that one warp each is best, since it needs no barriers


@triton.jit
def _rotated(qkv, gains, rotation, head, WIDTH: tl.constexpr, EPSILON: tl.constexpr):
    """[1, width] in float32."""
    channels = tl.arange(0, WIDTH)[None, :]
    own, other = head * WIDTH + channels, head * WIDTH + (channels + WIDTH // 2) % WIDTH
    x = tl.load(qkv + own).to(tl.float32)
    turned = x * tl.load(gains + own) * tl.load(rotation + channels)
    turned += tl.load(qkv + other).to(tl.float32) * tl.load(gains + other) * tl.load(rotation + WIDTH + channels)
    return turned * tl.rsqrt(tl.sum(x * x, 1)[:, None] / WIDTH + EPSILON)


@triton.jit(do_not_specialize=["position"])
def short_kernel(
    qkv, gains, rotations, history, out, position,
    KV_HEADS: tl.constexpr, GROUP: tl.constexpr, WIDTH: tl.constexpr, POSITIONS: tl.constexpr,
    EPSILON: tl.constexpr, BLOCK_GROUP: tl.constexpr, BLOCK_KEYS: tl.constexpr,
):  # fmt: skip
    QUERY_HEADS: tl.constexpr = GROUP * KV_HEADS
    TO_VALUE: tl.constexpr = KV_HEADS * POSITIONS * WIDTH
    row, kv_head = tl.program_id(0) // KV_HEADS, tl.program_id(0) % KV_HEADS
    earlier, channels = tl.arange(0, BLOCK_KEYS)[:, None], tl.arange(0, WIDTH)[None, :]
    qkv += row * ((QUERY_HEADS + 2 * KV_HEADS) * WIDTH)
    rotation = rotations + position * (2 * WIDTH)
    history += row * (2 * TO_VALUE) + kv_head * (POSITIONS * WIDTH) + channels

    keys = tl.load(history + earlier * WIDTH, earlier < position, other=0.0)
    values = tl.load(history + TO_VALUE + earlier * WIDTH, earlier < position, other=0.0)
    value = tl.load(qkv + (QUERY_HEADS + KV_HEADS + kv_head) * WIDTH + channels)
    key = _rotated(qkv, gains, rotation, QUERY_HEADS + kv_head, WIDTH, EPSILON).to(value.dtype)
    keys = tl.where(earlier == position, key, keys).to(tl.float32)
    values = tl.where(earlier == position, value, values).to(tl.float32)

    # Every store comes last, so that no load has to wait behind one.
    group = tl.arange(0, BLOCK_GROUP)[:, None]
    attended = tl.zeros((BLOCK_GROUP, WIDTH), tl.float32)
    for index in tl.static_range(GROUP):
        query = _rotated(qkv, gains, rotation, kv_head * GROUP + index, WIDTH, EPSILON)
        scores = tl.where(earlier <= position, tl.sum(keys * query, 1)[:, None] * WIDTH**-0.5, -float("inf"))
        weights = tl.exp(scores - tl.max(scores, 0)[None, :])
        one = tl.sum(weights * values, 0)[None, :] / tl.sum(weights, 0)[None, :]
        attended = tl.where(group == index, one, attended)
    tl.store(out + (row * QUERY_HEADS + kv_head * GROUP + group) * WIDTH + channels, attended, group < GROUP)
    tl.store(history + position * WIDTH, key)
    tl.store(history + TO_VALUE + position * WIDTH, value)


def attend_short(qkv: Tensor, norms: HeadNorms, rotations: Tensor, history: Tensor, position: int, out: Tensor) -> None:
    rows, both, positions, width = history.shape
    kv_heads, programs, group = both // 2, rows * both // 2, 2 * out.shape[1] // width // both
    short_kernel[(programs,)](
        qkv, norms.gains, rotations, history, out, position,
        KV_HEADS=kv_heads, GROUP=group, WIDTH=width, POSITIONS=positions, EPSILON=norms.epsilon,
        BLOCK_GROUP=triton.next_power_of_2(group), BLOCK_KEYS=max(triton.next_power_of_2(position + 1), 8),
        num_warps=1 if programs > FEW_PROGRAMS else 4, enable_fp_fusion=True,
    )  # fmt: skip
