# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""`snake_conv` and `keep_past` as kernels. Each tap reads the stream's past in place.

Shapes are arguments rather than constants, so that layers with one tiling share a compilation. A fused unit has its
tiling to itself, so its shapes are constants, which saves it a tenth of its time.
"""

import math
from typing import NamedTuple

import triton
import triton.language as tl
from torch import Tensor

from evenvox.engine.kernels.causal_conv import Signal, SnakeConv
from evenvox.engine.kernels.triton_native import NATIVE, peek, quick_sine

ENOUGH_PROGRAMS = 96  # to keep most of a large card busy
DEEP_TERMS = 3072


@triton.jit
def activate(y, finish, columns, outputs):
    angle = y * tl.load(finish + outputs + columns, columns < outputs, other=0.0)[None, :]
    sine = quick_sine(angle)
    return y + sine * sine * tl.load(finish + 2 * outputs + columns, columns < outputs, other=0.0)[None, :]


@triton.jit
def biases(finish, columns, outputs, ROWS: tl.constexpr):
    bias = tl.load(finish + columns, columns < outputs, other=0.0)
    return tl.zeros((ROWS, columns.shape[0]), tl.float32) + bias[None, :]


@triton.jit
def mixed(hidden, weight, sources, columns, outputs, total):
    inside = (sources < outputs)[:, None] & (columns < outputs)[None, :]
    return tl.dot(hidden, tl.load(weight + columns[None, :] * outputs + sources[:, None], inside, other=0.0), total)


@triton.jit
def put(y, finish, residual, raw, activated, rows, columns, length, outputs, adds, keeps_raw):
    cells = rows[:, None] * outputs + columns[None, :]
    inside = (rows < length)[:, None] & (columns < outputs)[None, :]
    if adds:
        y += tl.load(residual + cells, inside)
    if keeps_raw:
        tl.store(raw + cells, y, inside)
    tl.store(activated + cells, activate(y, finish, columns, outputs), inside)


@triton.jit(do_not_specialize=["length", "rate", "taps", "dilation", "adds", "keeps_raw"])
def snake_conv_kernel(
    x, past, timeline, weight, finish, mix_weight, mix_finish, residual, raw, activated,
    length, rate, taps, dilation, inputs, outputs, past_stride, timeline_stride, adds, keeps_raw,
    ROWS: tl.constexpr, INPUTS: tl.constexpr, OUTPUTS: tl.constexpr, MORE: tl.constexpr,
):  # fmt: skip
    # Neighbouring programs take the same rows, which are then read from memory once.
    output_blocks = tl.cdiv(outputs, OUTPUTS + MORE)
    rows = tl.program_id(0) // output_blocks * ROWS + tl.arange(0, ROWS)
    first_column = tl.program_id(0) % output_blocks * (OUTPUTS + MORE)
    columns = first_column + tl.arange(0, OUTPUTS)

    # Rows and columns beyond the end repeat the last, so that the loop needs no masks.
    row = tl.minimum(rows, length - 1)[:, None]
    entry = timeline + row // rate * timeline_stride
    in_piece = (peek(entry) - peek(entry + 2)) * rate + row % rate
    span, lanes = (taps - 1) * dilation, tl.arange(0, INPUTS)
    new = x + row * inputs + lanes[None, :]
    kept = past + peek(entry + 1) * past_stride + (span + in_piece) * inputs + lanes[None, :]
    weights = weight + tl.minimum(columns, outputs - 1)[None, :] * (taps * inputs) + lanes[:, None]
    total = biases(finish, columns, outputs, ROWS)
    if MORE:
        more_columns = first_column + OUTPUTS + tl.arange(0, MORE)
        more_weights = weight + tl.minimum(more_columns, outputs - 1)[None, :] * (taps * inputs) + lanes[:, None]
        more = biases(finish, more_columns, outputs, ROWS)

    input_blocks = inputs // INPUTS
    for step in range(taps * input_blocks):
        tap = step // input_blocks
        lag = span - tap * dilation
        values = tl.load(tl.where(in_piece >= lag, new, kept) + (step * INPUTS - (tap + lag) * inputs))
        total = tl.dot(values, tl.load(weights + step * INPUTS), total)
        if MORE:
            more = tl.dot(values, tl.load(more_weights + step * INPUTS), more)

    if mix_weight is not None:
        hidden = activate(total, finish, columns, outputs).to(x.dtype.element_ty)
        if MORE:
            more_hidden = activate(more, finish, more_columns, outputs).to(x.dtype.element_ty)
        finish = mix_finish
        total = mixed(hidden, mix_weight, columns, columns, outputs, biases(finish, columns, outputs, ROWS))
        if MORE:
            total = mixed(more_hidden, mix_weight, more_columns, columns, outputs, total)
    put(total, finish, residual, raw, activated, rows, columns, length, outputs, adds, keeps_raw)
    if MORE:
        if mix_weight is not None:
            more = biases(finish, more_columns, outputs, ROWS)
            more = mixed(hidden, mix_weight, columns, more_columns, outputs, more)
            more = mixed(more_hidden, mix_weight, more_columns, more_columns, outputs, more)
        put(more, finish, residual, raw, activated, rows, more_columns, length, outputs, adds, keeps_raw)


class Tiling(NamedTuple):
    rows: int
    inputs: int
    outputs: int
    more: int
    """Further outputs, since a block's size must be a power of two and 96 and 192 are not."""
    warps: int
    stages: int

    def programs(self, length: int, outputs: int) -> int:
        return math.ceil(length / self.rows) * math.ceil(outputs / (self.outputs + self.more))


# Fixed rather than autotuned, for a quick start. Each fits the 99 KB of shared memory of an RTX 4090.
WHOLE_ROWS = {16: Tiling(128, 64, 16, 0, 4, 3), 96: Tiling(128, 32, 64, 32, 4, 4), 192: Tiling(64, 64, 128, 64, 4, 3)}
"""By the most outputs that each holds."""
LARGE, MEDIUM, SMALL = Tiling(128, 64, 128, 0, 4, 3), Tiling(64, 64, 64, 0, 4, 5), Tiling(32, 128, 32, 0, 4, 5)
DEEP, NARROW = Tiling(128, 64, 128, 64, 8, 3), Tiling(128, 64, 64, 32, 4, 3)
"""In place of `LARGE`: for sums of `DEEP_TERMS`, and for outputs that it would not divide."""


def tiling(length: int, outputs: int, taps: int, inputs: int) -> Tiling:
    whole = (tiles for most, tiles in WHOLE_ROWS.items() if outputs <= most)
    large = (NARROW,) if outputs % LARGE.outputs else (DEEP, LARGE) if taps * inputs >= DEEP_TERMS else (LARGE,)
    busy = (tiles for tiles in (*large, MEDIUM) if tiles.programs(length, outputs) >= ENOUGH_PROGRAMS)
    return next(whole, None) or next(busy, SMALL)


def snake_conv(
    x: Tensor,
    past: Tensor,
    timeline: Tensor,
    conv: SnakeConv,
    mix: SnakeConv | None,
    residual: Tensor | None,
    keeps_raw: bool,
) -> Signal:
    (frames, rate, _), (outputs, taps, inputs) = x.shape, conv.weight.shape
    tiles = tiling(frames * rate, outputs, taps, inputs)
    if mix and outputs > tiles.outputs + tiles.more:  # no program has a whole row to mix
        hidden = snake_conv(x, past, timeline, conv, None, None, False).activated
        return snake_conv(hidden, past, timeline, mix, None, residual, keeps_raw)
    activated = x.new_empty(frames, rate, outputs)
    raw = x.new_empty(frames, rate, outputs) if keeps_raw else None
    fixed = tl.constexpr if mix and NATIVE else int
    snake_conv_kernel[(tiles.programs(frames * rate, outputs),)](
        x, past, timeline, conv.weight, conv.finish, mix and mix.weight, mix and mix.finish,
        x if residual is None else residual, activated if raw is None else raw, activated,
        frames * rate, fixed(rate), fixed(taps), conv.dilation, fixed(inputs), fixed(outputs),
        past.stride(0), timeline.stride(0), int(residual is not None), int(keeps_raw),
        ROWS=tiles.rows, INPUTS=math.gcd(inputs, tiles.inputs), OUTPUTS=tiles.outputs, MORE=tiles.more,
        num_warps=tiles.warps, num_stages=tiles.stages,
    )  # fmt: skip
    return Signal(activated, raw)


@triton.jit(do_not_specialize=["rate", "span"])
def keep_past_kernel(
    x, past, timeline, rate, span, channels, past_stride, timeline_stride, ROWS: tl.constexpr, CHANNELS: tl.constexpr
):
    frame = tl.program_id(0)
    entry = timeline + frame * timeline_stride
    end = tl.load(entry + 3)
    if tl.load(entry) == end - 1:
        rows = tl.arange(0, ROWS)[:, None]
        columns = tl.program_id(1) * CHANNELS + tl.arange(0, CHANNELS)[None, :]
        inside = (rows < span) & (columns < channels)
        added = (end - tl.load(entry + 2)) * rate
        kept = past + tl.load(entry + 1) * past_stride + rows * channels + columns
        new = x + ((frame + 1) * rate - span + rows) * channels + columns
        values = tl.load(tl.where(rows + added < span, kept + added * channels, new), inside)
        tl.debug_barrier()  # a short piece moves rows within the past, so all are read before any is written
        tl.store(kept, values, inside)


def keep_past(x: Tensor, past: Tensor, timeline: Tensor) -> None:
    frames, rate, channels = x.shape
    span = past.shape[1]
    rows = 8 if span <= 8 else max(triton.next_power_of_2(span), 64)
    block = 8192 // rows
    keep_past_kernel[(frames, triton.cdiv(channels, block))](
        x, past, timeline, rate, span, channels, past.stride(0), timeline.stride(0), ROWS=rows, CHANNELS=block
    )
