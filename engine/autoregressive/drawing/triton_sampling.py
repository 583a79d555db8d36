# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""`sample` in one kernel, with a program for each row and codebook, which sorts hardly more than top-k tokens.

The vocabulary is dealt out to lanes. A floor that k of the lanes' best tokens reach is reached by the k best of all,
and by few others. Those are gathered, and ranked by comparing each pair. A *key* is a score and then a place.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

from evenvox.engine.autoregressive.drawing import sampling
from evenvox.engine.kernels import noise

MAX_TOP_K, MIN_TEMPERATURE = tl.constexpr(sampling.MAX_TOP_K), tl.constexpr(sampling.MIN_TEMPERATURE)
GOLDEN, MIXERS = tl.constexpr(noise.GOLDEN), tl.constexpr(noise.MIXERS)
PLACES = tl.constexpr(2**24 - 1)
LOWEST = tl.constexpr(-(2**60))
PAIRED = tl.constexpr(64)


@triton.jit
def ordered(bits):
    """A float's bits to a whole number in the same order."""
    return tl.where(bits < 0, -(bits & 0x7FFFFFFF), bits)


@triton.jit
def _key(scores, tokens):
    return (ordered(scores.to(tl.int32, bitcast=True)).to(tl.int64) << 24) | (PLACES - tokens)


@triton.jit
def _score(keys):
    order = (keys >> 24).to(tl.int32)
    size = tl.abs(order).to(tl.float32, bitcast=True)
    return tl.where(order < 0, -size, size)


@triton.jit
def _uniform(counter):
    """As `noise.uniform`."""
    bits = (counter * GOLDEN).to(tl.uint64, bitcast=True)
    for index in tl.static_range(2):
        mixed = (bits ^ (bits >> MIXERS[index][0])).to(tl.int64, bitcast=True) * MIXERS[index][1]
        bits = mixed.to(tl.uint64, bitcast=True)
    return ((bits >> 41).to(tl.float32) + 0.5) / 2**23


@triton.jit
def _penalise(logits, recent, penalty, banned, stride, WINDOW: tl.constexpr, VOCABULARY: tl.constexpr):
    places = tl.arange(0, triton.next_power_of_2(WINDOW))
    tokens = tl.load(recent + places * stride, places < WINDOW, other=-1)
    known = (tokens >= 0) & (tokens < VOCABULARY) & (tokens != banned)
    scores = tl.load(logits + tokens, known).to(tl.float32)
    factor = tl.exp2(tl.log2(penalty) * tl.sum((tokens[:, None] == tokens[None, :]).to(tl.float32), 1))
    tl.debug_barrier()
    tl.store(logits + tokens, tl.where(scores < 0, scores * factor, scores / factor), known)
    tl.store(logits + banned, -float("inf"), (banned >= 0) & (banned < VOCABULARY))
    tl.debug_barrier()


@triton.jit
def _floor(keys, wanted):
    """A key that `wanted` of the `keys` reach, and not many more."""
    low, high, count = tl.min(keys), tl.max(keys) + 1, tl.full((), keys.numel, tl.int32)
    while (count > wanted + wanted // 8 + 12) & (high - low > 1):
        middle = (low + high) >> 1
        reached = tl.sum((keys >= middle).to(tl.int32))
        enough = reached >= wanted
        low, high = tl.where(enough, middle, low), tl.where(enough, high, middle)
        count = tl.where(enough, reached, count)
    return low


@triton.jit
def _sort(found, count, ranked):
    for first in range(0, count, PAIRED):
        own = first + tl.arange(0, PAIRED)
        keys, above = tl.load(found + own, own < count, other=LOWEST), tl.zeros((PAIRED, PAIRED), tl.int32)
        for second in range(0, count, PAIRED):
            others = second + tl.arange(0, PAIRED)
            above += (tl.load(found + others, others < count, other=LOWEST)[:, None] > keys[None, :]).to(tl.int32)
        ranks = tl.sum(above, 0)
        tl.store(ranked + ranks, keys, (own < count) & (ranks < MAX_TOP_K))


@triton.jit(
    do_not_specialize=["recent_stride", "window_stride", "book_stride", "settings_stride", "top_k_stride"],
    do_not_specialize_on_alignment=["recent", "settings", "top_k", "banned", "seeds"],
)
def sample_kernel(
    logits, recent, settings, top_k, banned, seeds, scratch, out,
    recent_stride, window_stride, book_stride, settings_stride, top_k_stride,
    VOCABULARY: tl.constexpr, WINDOW: tl.constexpr, KEEP: tl.constexpr, SCRATCH: tl.constexpr, LANES: tl.constexpr,
):  # fmt: skip
    row, book, books = tl.program_id(0), tl.program_id(1), tl.num_programs(1)
    program, lanes = (row * books + book).to(tl.int64), tl.arange(0, LANES)
    logits += program * VOCABULARY
    counter = scratch + program * SCRATCH
    ranked, found = counter + 1, counter + 1 + MAX_TOP_K
    tl.store(counter, 0)
    settings += row * settings_stride
    temperature, top_p = tl.maximum(tl.load(settings), MIN_TEMPERATURE), tl.load(settings + 1)
    wanted = tl.minimum(tl.maximum(tl.load(top_k + row * top_k_stride).to(tl.int32), KEEP), MAX_TOP_K)
    fraction = _uniform(tl.load(seeds + row) * books + book)
    recent += row * recent_stride + book * book_stride
    _penalise(logits, recent, tl.load(settings + 2), tl.load(banned + row), window_stride, WINDOW, VOCABULARY)

    best, place = tl.full((LANES,), -float("inf"), tl.float32), lanes
    for first in range(0, VOCABULARY, LANES):
        scores = tl.load(logits + first + lanes, first + lanes < VOCABULARY, other=-float("inf")).to(tl.float32)
        best, place = tl.where(scores > best, scores, best), tl.where(scores > best, first + lanes, place)
    highest, floor = tl.max(best), _floor(_key(best, place), wanted)

    weights = tl.zeros((LANES,), tl.float32)
    for first in range(0, VOCABULARY, LANES):
        scores = tl.load(logits + first + lanes, first + lanes < VOCABULARY, other=-float("inf")).to(tl.float32)
        weights += tl.exp((scores - highest) * (1 / temperature))
        keys = _key(scores, first + lanes)
        taken = (keys >= floor) & (scores > -float("inf"))
        tl.store(found + tl.atomic_add(counter + 0 * lanes, 1, taken, sem="relaxed", scope="cta"), keys, taken)
    tl.debug_barrier()
    count = tl.load(counter, volatile=True).to(tl.int32)
    _sort(found, count, ranked)
    tl.debug_barrier()

    ranks = tl.arange(0, MAX_TOP_K)
    listed = ranks < tl.minimum(wanted, count)
    likeliest = tl.load(ranked + ranks, listed, other=0)
    chances = tl.where(listed, tl.exp((_score(likeliest) - highest) * (1 / temperature)) / tl.sum(weights), 0.0)
    totals = tl.cumsum(chances, 0)
    kept = ((totals - chances < top_p) | (ranks < KEEP)) & (chances > 0)
    reached = kept & (totals >= fraction * tl.max(tl.where(kept, totals, 0.0)))
    drawn = tl.max(tl.where(reached, likeliest, LOWEST))
    tl.store(out + program, tl.where(drawn == LOWEST, 0, PLACES - (drawn & PLACES)))  # NaN leaves none


def sample(
    logits: Tensor, recent: Tensor, settings: Tensor, top_k: Tensor, banned: Tensor, keys: Tensor, keep_at_least: int
) -> Tensor:
    """It overwrites `logits`."""
    rows, books, vocabulary = logits.shape
    lanes = min(max(triton.next_power_of_2(vocabulary) // 8, sampling.MAX_TOP_K), 8192)
    most_found = min(vocabulary, 2 * sampling.MAX_TOP_K * triton.cdiv(vocabulary, lanes))
    scratch = keys.new_empty(rows, books, 1 + sampling.MAX_TOP_K + most_found)
    out = logits.new_empty(rows, books, dtype=torch.int32)
    sample_kernel[rows, books](
        logits.contiguous(), recent, settings, top_k, banned.contiguous(), keys.contiguous(), scratch, out,
        *recent.stride(), settings.stride(0), top_k.stride(0),
        vocabulary, recent.shape[1], keep_at_least, scratch.shape[2], lanes, num_warps=lanes // 256,
    )  # fmt: skip
    return out
