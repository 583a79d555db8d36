# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""`pick` in one kernel, with a program for each row. Each threshold is found a bit at a time, from the highest."""

import torch
import triton
import triton.language as tl
from torch import Tensor
from triton.language.extra.cuda import gdc_launch_dependents, gdc_wait

from evenvox.engine.autoregressive.drawing.sampling import MIN_TEMPERATURE
from evenvox.engine.autoregressive.drawing.triton_sampling import ordered


@triton.jit
def _threshold(keys, amounts, needed, BITS: tl.constexpr):
    """The highest at or above which the keys' amounts reach `needed`."""
    found = tl.zeros((), tl.int32)
    for bit in range(BITS):
        tried = found | (1 << (BITS - 1 - bit))
        found = tl.where(tl.sum(tl.where(keys >= tried, amounts, 0)) >= needed, tried, found)
    return found


@triton.jit(do_not_specialize=["settings_stride", "fractions_stride"], do_not_specialize_on_alignment=["fractions"])
def pick_kernel(
    logits, settings, fractions, out, settings_stride, fractions_stride,
    VOCABULARY: tl.constexpr, MIN_TEMPERATURE: tl.constexpr, BITS: tl.constexpr, BLOCK: tl.constexpr,
    EARLY: tl.constexpr,
):  # fmt: skip
    if EARLY:
        gdc_launch_dependents()
        gdc_wait()
    row, tokens = tl.program_id(0), tl.arange(0, BLOCK)
    scores = tl.load(logits + row * VOCABULARY + tokens, tokens < VOCABULARY, other=-float("inf")).to(tl.float32)
    settings += row * settings_stride
    temperature, top_p, top_k = tl.load(settings), tl.load(settings + 1), tl.load(settings + 3)
    fraction = tl.load(fractions + row * fractions_stride)

    # The scores' highest bits, as whole numbers from zero that are in the same order.
    keys = (ordered(scores.to(tl.int32, bitcast=True)) >> (32 - BITS)) + (1 << (BITS - 1))
    weights = tl.exp((scores - tl.max(scores)) / tl.maximum(temperature, MIN_TEMPERATURE))
    ones = tl.full((BLOCK,), 1, tl.int32)
    weights = tl.where(keys >= _threshold(keys, ones, tl.maximum(top_k.to(tl.int32), 1), BITS), weights, 0.0)
    if top_p < 1:
        weights = tl.where(keys >= _threshold(keys, weights, top_p * tl.sum(weights), BITS), weights, 0.0)

    totals = tl.where(weights > 0, tl.cumsum(weights, 0), -1.0)
    token = tl.min(tl.where((weights > 0) & (totals >= fraction * tl.max(totals)), tokens, BLOCK))
    tl.store(out + row, tl.where(token < VOCABULARY, token, 0))  # NaN leaves none


def pick(logits: Tensor, settings: Tensor, fractions: Tensor, early: bool = False) -> Tensor:
    rows, vocabulary = logits.shape
    out = logits.new_empty(rows, dtype=torch.int32)
    pick_kernel[(rows,)](
        logits.contiguous(), settings, fractions, out, settings.stride(0), fractions.stride(0),
        VOCABULARY=vocabulary, MIN_TEMPERATURE=MIN_TEMPERATURE, BITS=16 if logits.dtype is torch.bfloat16 else 31,
        BLOCK=triton.next_power_of_2(vocabulary), num_warps=4, EARLY=early, launch_pdl=early,
    )  # fmt: skip
    return out
