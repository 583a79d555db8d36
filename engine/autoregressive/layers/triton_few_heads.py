# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call, assignment"
"""Head norms, rotation, the cache's write and attention for a few rows: a program for each row and query head.

A program's threads form *slots*, each of which takes one position at a time and keeps a softmax of its own, so that
they exchange nothing until the end. Started `EARLY`, it fetches the first of the history before its query is ready.
"""

import math

import triton
import triton.language as tl
from torch import Tensor
from triton.language.extra.cuda import gdc_launch_dependents, gdc_wait

from evenvox.engine.autoregressive.layers.triton_held import keep_loads_together, summed
from evenvox.engine.kernels.attention.rotary import HeadNorms

STEPS = 8  # that are in registers at once
LARGE_PROGRAM_ROWS = 8  # with more, large programs would leave no room for the next kernel's


@triton.jit
def _page(pages, position, is_there, PAGE_SIZE: tl.constexpr):
    return 0 if pages is None else tl.load(pages + position // PAGE_SIZE, is_there, other=0).to(tl.int64)


@triton.jit
def _history(cache, pages, first, position, TO_VALUE: tl.constexpr, PAGE_SIZE: tl.constexpr, STEPS: tl.constexpr):
    """Keys and values for each step. `cache` is [slots, width], and points into page 0."""
    SLOTS: tl.constexpr = cache.shape[0]
    found, keys, values = (), (), ()
    for step in tl.static_range(STEPS):
        found += (_page(pages, first + step * SLOTS, position > first + step * SLOTS, PAGE_SIZE),)
    for step in tl.static_range(STEPS):
        earlier = tl.arange(0, SLOTS)[:, None] + first + step * SLOTS
        places = cache + found[step] * (2 * TO_VALUE) + earlier % PAGE_SIZE * cache.shape[1]
        keys += (tl.load(places, earlier < position, other=0.0),)
        values += (tl.load(places + TO_VALUE, earlier < position, other=0.0),)
    return keys, values


@triton.jit
def _absorbed(query, keys, values, count, best, total, result):
    """Each slot's softmax after the first `count` of these positions."""
    SLOTS: tl.constexpr = query.shape[0]
    scores, higher = (), best
    for step in tl.static_range(len(keys)):
        scores += (tl.where(tl.arange(0, SLOTS) + step * SLOTS < count, tl.sum(keys[step] * query, 1), -float("inf")),)
        higher = tl.maximum(higher, scores[step])
    fade = tl.exp2(best - higher)
    total, result = total * fade, result * fade[:, None]
    for step in tl.static_range(len(keys)):
        weight = tl.exp2(scores[step] - higher)
        total, result = total + weight, result + weight[:, None] * values[step]
    return higher, total, result


@triton.jit
def _merged(best, total, other_best, other_total):
    higher = tl.maximum(best, other_best)
    return higher, total * tl.exp2(best - higher) + other_total * tl.exp2(other_best - higher)


@triton.jit
def _factors(rotation, gains, own, other):
    """On a head's own half and on its other half."""
    straight, crossed = tl.load(rotation + own), tl.load(rotation + own.shape[1] + own)
    if gains is not None:
        straight, crossed = straight * tl.load(gains + own), crossed * tl.load(gains + other)
    return straight, crossed


@triton.jit
def _rotated(own, other, factors, EPSILON: tl.constexpr):
    own = own.to(tl.float32)
    turned = own * factors[0] + other * factors[1]
    if EPSILON is not None:
        turned *= tl.rsqrt(tl.sum(own * own, 1)[:, None] / own.shape[1] + EPSILON)
    return turned


@triton.jit(do_not_specialize=["pages", "positions", "pages_stride", "positions_stride"])
def few_heads_kernel(
    qkv, query_gains, key_gains, rotations, cache, pages, positions, out, pages_stride, positions_stride,
    HEADS: tl.constexpr, KV_HEADS: tl.constexpr, WIDTH: tl.constexpr, PAGE_SIZE: tl.constexpr, SCALE: tl.constexpr,
    EPSILON: tl.constexpr, SLOTS: tl.constexpr, STEPS: tl.constexpr, WARPS: tl.constexpr, EARLY: tl.constexpr,
):  # fmt: skip
    TO_VALUE: tl.constexpr = KV_HEADS * PAGE_SIZE * WIDTH
    if EARLY:
        gdc_launch_dependents()
    head, row, slot = tl.program_id(0), tl.program_id(1), tl.arange(0, SLOTS)[:, None]
    kv_head = head // (HEADS // KV_HEADS)
    own = tl.arange(0, WIDTH)[None, :] + 0 * slot  # every slot loads its own copy, which spares it an exchange
    other = tl.max_contiguous(tl.multiple_of((own + WIDTH // 2) % WIDTH, (1, 8)), (1, 8))
    qkv += row * ((HEADS + 2 * KV_HEADS) * WIDTH)
    cache += kv_head * (PAGE_SIZE * WIDTH) + own
    if pages is None:
        position = positions
        cache += row * (2 * TO_VALUE)
    else:
        position = tl.load(positions + row * positions_stride)
        pages += row * pages_stride
        keys, values = _history(cache, pages, 0, position, TO_VALUE, PAGE_SIZE, STEPS)
    place = cache + _page(pages, position, True, PAGE_SIZE) * (2 * TO_VALUE) + position % PAGE_SIZE * WIDTH
    rotation = rotations + position * (2 * WIDTH)
    for_query, for_key = _factors(rotation, query_gains, own, other), _factors(rotation, key_gains, own, other)
    if EARLY:
        gdc_wait()

    at_query, at_key = qkv + head * WIDTH, qkv + (HEADS + kv_head) * WIDTH
    query, query_other = tl.load(at_query + own), tl.load(at_query + other)
    key, key_other, value = tl.load(at_key + own), tl.load(at_key + other), tl.load(at_key + KV_HEADS * WIDTH + own)
    if pages is None:
        keys, values = _history(cache, pages, 0, position, TO_VALUE, PAGE_SIZE, STEPS)
    keep_loads_together(position)
    query = _rotated(query, query_other, for_query, EPSILON) * SCALE
    key = _rotated(key, key_other, for_key, EPSILON).to(value.dtype)
    is_writer = (slot == 0) & (head % (HEADS // KV_HEADS) == 0)
    tl.store(place, key, is_writer)
    tl.store(place + TO_VALUE, value, is_writer)

    best, total = tl.sum(query * key, 1), tl.full((SLOTS,), 1 / SLOTS, tl.float32)  # each has a share of the new one
    best, total, result = _absorbed(query, keys, values, position, best, total, total[:, None] * value)
    if pages is not None:
        for first in range(SLOTS * STEPS, position, SLOTS * STEPS):
            keys, values = _history(cache, pages, first, position, TO_VALUE, PAGE_SIZE, STEPS)
            keep_loads_together(position)
            best, total, result = _absorbed(query, keys, values, position - first, best, total, result)

    highest, whole = tl.reduce((best, total), 0, _merged)
    result *= (tl.exp2(best - highest) / whole)[:, None]
    by_warp = tl.sum(tl.reshape(result, (WARPS, SLOTS // WARPS, WIDTH)), 1)
    tl.store(out + (row * HEADS + head) * WIDTH + tl.arange(0, WIDTH), summed(tl.trans(by_warp)))


def attend(
    qkv: Tensor, norms: HeadNorms | None, rotations: Tensor, cache: Tensor, pages: Tensor | None,
    positions: Tensor | int, out: Tensor, early: bool,
) -> None:  # fmt: skip
    """Stores each row's key and value in `cache` [pages, 2 * kv heads, page size, width], and attends up to there.

    With `pages` and `positions`, those and the history must be older than any kernel that may still be running.
    Without, each row has the one page of its own number, and all are at one position.
    """
    _, both, page_size, width = cache.shape
    heads = out.shape[1] // width
    warps = 8 if pages is not None and len(qkv) <= LARGE_PROGRAM_ROWS else 4
    gains = (norms.gains[0], norms.gains[heads]) if norms else (None, None)
    slots = min(warps * 256 // width, page_size)
    few_heads_kernel[heads, len(qkv)](
        qkv, *gains, rotations, cache, pages, positions, out,
        *(each.stride(0) if isinstance(each, Tensor) else 0 for each in (pages, positions)),
        HEADS=heads, KV_HEADS=both // 2, WIDTH=width, PAGE_SIZE=page_size, SCALE=width**-0.5 / math.log(2),
        EPSILON=norms.epsilon if norms else None, SLOTS=slots, STEPS=page_size // slots if pages is None else STEPS,
        WARPS=warps, EARLY=early, num_warps=warps, num_stages=1, launch_pdl=early, enable_fp_fusion=True,
    )  # fmt: skip
