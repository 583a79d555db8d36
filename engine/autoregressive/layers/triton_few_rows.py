# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""Products for a few rows that take in the norm before them, and the gate or the residual sum after them."""

from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor
from triton.language.extra.cuda import gdc_launch_dependents, gdc_wait

from evenvox.engine.autoregressive.layers.triton_held import across_warps, product

SHRINK = tl.constexpr(16)  # keeps a residual of up to a million within float16
HELD_REGISTERS = 144  # of a thread, for weights and inputs
NARROW = 1024  # a model up to this wide has too few tiles of 16 lines to fill a card


class Residual(NamedTuple):
    """The residual stream, with what the product after its next norm reads."""

    x: Tensor
    scaled: Tensor
    """`x` times that norm's gains, over `SHRINK`, in the weights' type."""
    squares: Tensor
    """[rows, parts]: the sums of the squares of each part of a row."""


@triton.jit(do_not_specialize=["rows"])
def normed_kernel(
    scaled, squares, weight, out, rows,
    INPUTS: tl.constexpr, OUTPUTS: tl.constexpr, PARTS: tl.constexpr, EPSILON: tl.constexpr, GATED: tl.constexpr,
    LINES: tl.constexpr, ROWS: tl.constexpr, WARPS: tl.constexpr, HELD: tl.constexpr, EARLY: tl.constexpr,
):  # fmt: skip
    OWN: tl.constexpr = LINES // 2 if GATED else LINES
    first, row = tl.program_id(0) * OWN, tl.arange(0, ROWS)[:, None]
    part = tl.arange(0, triton.next_power_of_2(PARTS))[None, :]
    result, sums = product(
        weight + first * INPUTS, scaled, rows, squares + row * PARTS + part, (row < rows) & (part < PARTS),
        LINES, INPUTS, OUTPUTS if GATED else 0, ROWS, WARPS, HELD, EARLY,
    )  # fmt: skip
    result = across_warps(result) * SHRINK * tl.rsqrt(tl.sum(sums, 1) / INPUTS + EPSILON)[:, None]
    if GATED:
        PAIRS: tl.constexpr = result.shape[1] // 16
        gate, up = tl.split(tl.permute(tl.reshape(result, (ROWS, PAIRS, 2, 8)), (0, 1, 3, 2)))
        result = tl.reshape(gate * tl.sigmoid(gate) * up, (ROWS, PAIRS * 8))
    output = tl.arange(0, result.shape[1])[None, :]
    tl.store(out + row * OUTPUTS + first + output, result, (row < rows) & (output < OWN))


@triton.jit(do_not_specialize=["rows", "hurry"])
def added_kernel(
    inputs, weight, gains, before, x, scaled, squares, rows, hurry, INPUTS: tl.constexpr, OUTPUTS: tl.constexpr,
    LINES: tl.constexpr, ROWS: tl.constexpr, WARPS: tl.constexpr, HELD: tl.constexpr, EARLY: tl.constexpr,
):  # fmt: skip
    # A tensor core takes 16 lines. Eight are cut in two, as are the rows, and only halves that match are kept.
    CUTS: tl.constexpr = 16 // LINES
    tile, row, line = tl.program_id(0), tl.arange(0, ROWS)[:, None], tl.arange(0, LINES)[None, :]
    places = row * OUTPUTS + tile * LINES + line
    if EARLY:  # noqa: SIM102
        if hurry:
            gdc_launch_dependents()
    gain = tl.load(gains + tile * LINES + line + 0 * row)
    result, earlier = product(
        weight + tile * (LINES * INPUTS), inputs, rows * CUTS, before + places, row < rows,
        16, INPUTS // CUTS, 0, ROWS * CUTS, WARPS, HELD, EARLY,
    )  # fmt: skip
    if CUTS > 1:
        is_match = tl.arange(0, 16)[None, :, None] % CUTS == tl.arange(0, ROWS * CUTS)[None, None, :] % CUTS
        result = tl.sum(tl.sum(tl.reshape(tl.where(is_match, result, 0.0), (WARPS, LINES, CUTS, ROWS, CUTS)), 4), 2)
    result = earlier + across_warps(result)
    tl.store(x + places, result, row < rows)
    tl.store(scaled + places, result * gain * (1 / SHRINK), row < rows)
    total = tl.sum(result * result, 1)[:, None]
    tl.store(squares + row * (OUTPUTS // LINES) + tile + line, total, (row < rows) & (line == 0))


@triton.jit
def begin_kernel(
    table, chosen, gains, x, scaled, squares, WIDTH: tl.constexpr, PARTS: tl.constexpr, EARLY: tl.constexpr
):  # fmt: skip
    row, channels = tl.program_id(0), tl.arange(0, triton.next_power_of_2(WIDTH))
    gain = tl.load(gains + channels, channels < WIDTH)
    if EARLY:
        gdc_launch_dependents()
        gdc_wait()
    source = row if chosen is None else tl.load(chosen + row)
    values = tl.load(table + source * WIDTH + channels, channels < WIDTH, other=0.0).to(tl.float32)
    tl.store(x + row * WIDTH + channels, values, channels < WIDTH)
    tl.store(scaled + row * WIDTH + channels, values * gain * (1 / SHRINK), channels < WIDTH)
    part = tl.arange(0, triton.next_power_of_2(PARTS))
    tl.store(squares + row * PARTS + part, tl.where(part == 0, tl.sum(values * values), 0.0), part < PARTS)


@triton.jit
def end_kernel(x, gains, out, WIDTH: tl.constexpr, EPSILON: tl.constexpr, EARLY: tl.constexpr):
    row, channels = tl.program_id(0), tl.arange(0, triton.next_power_of_2(WIDTH))
    gain = tl.load(gains + channels, channels < WIDTH)
    if EARLY:
        gdc_wait()
    values = tl.load(x + row * WIDTH + channels, channels < WIDTH, other=0.0)
    values *= tl.rsqrt(tl.sum(values * values) / WIDTH + EPSILON)
    tl.store(out + row * WIDTH + channels, values * gain, channels < WIDTH)


def end(residual: Residual, gains: Tensor, epsilon: float, early: bool) -> Tensor:
    """After its RMS norm."""
    out = torch.empty_like(residual.scaled)
    end_kernel[(len(out),)](residual.x, gains, out, WIDTH=len(gains), EPSILON=epsilon, EARLY=early, launch_pdl=early)
    return out


def begin(table: Tensor, chosen: Tensor | None, gains: Tensor, early: bool) -> Residual:
    """From the rows of `table`, or the `chosen` ones."""
    rows, width = len(table if chosen is None else chosen), len(gains)
    made = _empty(rows, gains)
    begin_kernel[(rows,)](
        table, chosen, gains, *made, WIDTH=width, PARTS=made.squares.shape[1], EARLY=early, launch_pdl=early
    )
    return made


def normed_product(residual: Residual, epsilon: float, weight: Tensor, gated: bool, early: bool) -> Tensor:
    """Of the residual after its RMS norm. If `gated`, the SiLU of the first half of the outputs times the second."""
    (rows, parts), (lines, inputs) = residual.squares.shape, weight.shape
    out, (own, warps) = weight.new_empty(rows, lines // (1 + gated)), _normed_tile(rows, lines, inputs, gated)
    if lines % own:
        raise ValueError(f"a matrix of {lines} outputs is not made of whole tiles")
    normed_kernel[(lines // own,)](
        residual.scaled, residual.squares, weight, out, rows,
        INPUTS=inputs, OUTPUTS=out.shape[1], PARTS=parts, EPSILON=epsilon, GATED=gated,
        **_settings(own, rows, warps, early),
    )  # fmt: skip
    return out


def added_product(
    inputs: Tensor, weight: Tensor, residual: Residual, gains: Tensor, early: bool, hurry: bool = False
) -> Residual:
    """`gains` are those of the next norm. With `hurry`, the next kernel starts as soon as this one has."""
    made, (lines, width) = _empty(len(inputs), gains), weight.shape
    rows, parts = made.squares.shape
    own = lines // parts
    added_kernel[(parts,)](
        inputs, weight, gains, residual.x, *made, rows, int(hurry), INPUTS=width, OUTPUTS=lines,
        **_settings(own, rows, 4 if width * own // 16 % 256 else 8, early),
    )  # fmt: skip
    return made


def _normed_tile(rows: int, lines: int, inputs: int, gated: bool) -> tuple[int, int]:
    """Its lines and warps. Each program reads all the rows, so more of them call for larger tiles."""
    if rows <= 8 and inputs > NARROW:
        return 16, 8
    if rows <= 4 and inputs < NARROW and gated and lines % 48 == 0:
        return 48, 8
    return 32, 8


def _empty(rows: int, gains: Tensor) -> Residual:
    """With a part for each program of `added_kernel`."""
    x, own = gains.new_empty(rows, len(gains), dtype=torch.float32), 8 if len(gains) <= NARROW and rows <= 16 else 16
    return Residual(x, gains.new_empty(x.shape), x.new_empty(rows, len(gains) // own))


def _settings(lines: int, rows: int, warps: int, early: bool) -> dict[str, Any]:
    cuts = max(16 // lines, 1)
    padded = max(triton.next_power_of_2(rows), 8 // cuts)
    return {
        "LINES": lines, "ROWS": padded, "WARPS": warps, "HELD": 2 * HELD_REGISTERS // (cuts * (lines + padded)),
        "EARLY": early, "num_warps": warps, "launch_pdl": early, "enable_fp_fusion": True,
    }  # fmt: skip
