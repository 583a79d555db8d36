# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""One decode step's attention and cache write in one kernel: a program for each row and kv head.

A *slot* holds one head's key or value at one position. The online softmax starts from the new token, which is never
read back. An 8-bit cache's scales go on the scores and weights, which is far less work than scaling the vectors.
With 4-bit values, keys and values have a tensor each, in which a *place* stands for a slot.
"""

import triton
import triton.language as tl
from torch import Tensor

from evenvox.engine.kernels.attention.paged import LARGEST, LEAST_PEAK, Paged

FEW_PROGRAMS = 400


def tiling(programs: int, group: int, narrow: bool) -> dict[str, int]:
    """One warp needs no barriers, which is best once there are enough programs to fill the GPU."""
    if narrow and group == 1:
        return {"BLOCK_GROUP": 1, "BLOCK_KEYS": 32, "num_warps": 1, "num_stages": 1}
    warps = 1 if programs > FEW_PROGRAMS else 2
    padded = max(triton.next_power_of_2(group), 8)  # the least that a tensor core takes
    return {"BLOCK_GROUP": padded, "BLOCK_KEYS": 32 * warps, "num_warps": warps, "num_stages": 1 + warps}


@triton.jit
def _widen(x, KIND: tl.constexpr):
    """The GPU converts integers too slowly for its memory. Bytes set into the mantissa of 1024.0 need no conversion."""
    if x.dtype == tl.int8 and KIND == tl.float16:  # noqa: SIM300
        return tl.inline_asm_elementwise(
            """{.reg .b32 bytes, low, high, bias; xor.b32 bytes, $2, 0x80808080; mov.b32 bias, 0x64806480;
            prmt.b32 low, bytes, 0x64646464, 0x5150; prmt.b32 high, bytes, 0x64646464, 0x5352;
            sub.f16x2 $0, low, bias; sub.f16x2 $1, high, bias;}""",
            "=r,=r,r", [x], tl.float16, is_pure=True, pack=4,
        )  # fmt: skip
    elif x.dtype == tl.float8e4nv and KIND == tl.bfloat16:  # noqa: RET505, SIM300
        return x.to(tl.float32).to(KIND)  # Triton 3.6's direct way has an instruction that sm_89 lacks
    else:  # Triton would compile what follows a return
        return x.to(KIND)


@triton.jit
def _store(
    vector, cache, place, peaks, slot,
    WIDTH: tl.constexpr, LARGEST: tl.constexpr, LEAST_PEAK: tl.constexpr, NIBBLES: tl.constexpr = False,
):  # fmt: skip
    """Returns the vector as it will be read back."""
    kind: tl.constexpr = cache.dtype.element_ty
    step = 1.0
    if peaks is not None:
        peak = tl.maximum(tl.max(tl.abs(vector)), LEAST_PEAK).to(peaks.dtype.element_ty)
        tl.store(peaks + slot, peak)
        step = peak.to(tl.float32) / LARGEST
        vector = vector.to(tl.float32) * (tl.div_rn(1.0, peak.to(tl.float32)) * LARGEST)  # rounds as PyTorch does
        if kind == tl.int8:
            vector = tl.floor(vector if NIBBLES else vector + 0.5)
    stored = vector.to(kind)
    if NIBBLES:
        even, odd = tl.split(tl.reshape(stored, (1, WIDTH // 2, 2)))
        tl.store(cache + place * (WIDTH // 2) + tl.arange(0, WIDTH // 2)[None, :], even >> 4 & 15 | odd & -16)
        stored = stored & -16 | 8
    else:
        tl.store(cache + place * WIDTH + tl.arange(0, WIDTH)[None, :], stored)
    return stored.to(tl.float32) * step


@triton.jit
def _load(
    cache, places, peaks, slots, seen,
    KIND: tl.constexpr, WIDTH: tl.constexpr, LARGEST: tl.constexpr, NIBBLES: tl.constexpr = False,
):  # fmt: skip
    """[keys, width], and what each vector is to be multiplied by."""
    STORED: tl.constexpr = WIDTH // 2 if NIBBLES else WIDTH
    vectors = tl.load(cache + places[:, None] * STORED + tl.arange(0, STORED)[None, :], seen[:, None], other=0.0)
    if NIBBLES:
        vectors = tl.interleave(vectors << 4 | 8, vectors & -16 | 8)
    steps = tl.full(slots.shape, 1.0, tl.float32)
    if peaks is not None:
        steps = tl.where(seen, tl.load(peaks + slots).to(tl.float32) * (1 / LARGEST), 0.0)
    return _widen(vectors, KIND), steps


@triton.jit
def load_kv(
    cache, peaks, nibbles, page, within, seen,
    KIND: tl.constexpr, TO_VALUE: tl.constexpr, WIDTH: tl.constexpr, LARGEST: tl.constexpr,
):  # fmt: skip
    """The keys in those slots `within` their pages, their steps, then the same of their values."""
    slots = page.to(tl.int64) * (2 * TO_VALUE) + within
    if nibbles is None:
        keys, key_steps = _load(cache, slots, peaks, slots, seen, KIND, WIDTH, LARGEST)
        values, value_steps = _load(cache, slots + TO_VALUE, peaks, slots + TO_VALUE, seen, KIND, WIDTH, LARGEST)
    else:
        places = page.to(tl.int64) * TO_VALUE + within
        keys, key_steps = _load(cache, places, peaks, slots, seen, KIND, WIDTH, LARGEST)
        values, value_steps = _load(nibbles, places, peaks, slots + TO_VALUE, seen, KIND, WIDTH, LARGEST, True)
    return keys, key_steps, values, value_steps


@triton.jit(do_not_specialize=["pages_stride", "positions_stride"])
def paged_kernel(
    queries, kv, cache, peaks, nibbles, pages, positions, out,
    queries_stride, kv_stride, pages_stride, positions_stride,
    KV_HEADS: tl.constexpr, GROUP: tl.constexpr, WIDTH: tl.constexpr, PAGE_SIZE: tl.constexpr,
    LARGEST: tl.constexpr, LEAST_PEAK: tl.constexpr, BLOCK_GROUP: tl.constexpr, BLOCK_KEYS: tl.constexpr,
):  # fmt: skip
    TO_VALUE: tl.constexpr = KV_HEADS * PAGE_SIZE
    SCALE: tl.constexpr = WIDTH**-0.5
    KIND: tl.constexpr = queries.dtype.element_ty
    row, kv_head = tl.program_id(0) // KV_HEADS, tl.program_id(0) % KV_HEADS
    position = tl.load(positions + row * positions_stride)
    pages += row * pages_stride
    group, channels = tl.arange(0, BLOCK_GROUP)[:, None], tl.arange(0, WIDTH)[None, :]
    heads = (kv_head * GROUP + group) * WIDTH + channels
    query = tl.load(queries + row * queries_stride + heads, group < GROUP, other=0.0)

    kv += row * kv_stride + kv_head * WIDTH + channels
    key, value = tl.load(kv), tl.load(kv + KV_HEADS * WIDTH)
    last_page = tl.load(pages + position // PAGE_SIZE).to(tl.int64)
    slot = last_page * (2 * TO_VALUE) + kv_head * PAGE_SIZE + position % PAGE_SIZE
    if nibbles is None:
        key = _store(key, cache, slot, peaks, slot, WIDTH, LARGEST, LEAST_PEAK)
        value = _store(value, cache, slot + TO_VALUE, peaks, slot + TO_VALUE, WIDTH, LARGEST, LEAST_PEAK)
    else:
        place = slot - last_page * TO_VALUE
        key = _store(key, cache, place, peaks, slot, WIDTH, LARGEST, LEAST_PEAK)
        value = _store(value, nibbles, place, peaks, slot + TO_VALUE, WIDTH, LARGEST, LEAST_PEAK, True)

    # A group of queries goes through the tensor cores, with a softmax for each query. A lone query is quicker without
    # them, with a softmax for each place in a block, so that threads exchange nothing until the end.
    ALONE: tl.constexpr = BLOCK_GROUP == 1
    SOFTMAXES: tl.constexpr = BLOCK_KEYS if ALONE else BLOCK_GROUP
    best = tl.zeros((SOFTMAXES,), tl.float32) + tl.sum(query.to(tl.float32) * key, 1) * SCALE
    total = tl.full((SOFTMAXES,), 1 / BLOCK_KEYS if ALONE else 1.0, tl.float32)
    attended = total[:, None] * value if ALONE else total[None, :] * tl.trans(value)

    for first in range(0, position, BLOCK_KEYS):
        earlier = first + tl.arange(0, BLOCK_KEYS)
        seen = earlier < position
        if BLOCK_KEYS == PAGE_SIZE:
            page, within = tl.load(pages + first // PAGE_SIZE), tl.arange(0, PAGE_SIZE)
        else:
            page, within = tl.load(pages + earlier // PAGE_SIZE, seen, other=0), earlier % PAGE_SIZE
        keys, key_steps, values, value_steps = load_kv(
            cache, peaks, nibbles, page, kv_head * PAGE_SIZE + within, seen, KIND, TO_VALUE, WIDTH, LARGEST
        )
        if ALONE:
            scores = tl.sum(keys.to(tl.float32) * query.to(tl.float32), 1) * (key_steps * SCALE)
            scores = tl.where(seen, scores, -float("inf"))
            new_best = tl.maximum(best, scores)
            fade, weights = tl.exp(best - new_best), tl.exp(scores - new_best)
            attended = attended * fade[:, None] + (weights * value_steps)[:, None] * values.to(tl.float32)
            total = total * fade + weights
        else:
            scores = tl.dot(keys, tl.trans(query)) * (key_steps * SCALE)[:, None]
            scores = tl.where(seen[:, None], scores, -float("inf"))
            new_best = tl.maximum(best, tl.max(scores, 0))
            fade, weights = tl.exp(best - new_best), tl.exp(scores - new_best[None, :])
            scaled = (weights * value_steps[:, None]).to(keys.dtype)
            attended = tl.dot(tl.trans(values), scaled, attended * fade[None, :])
            total = total * fade + tl.sum(weights, 0)
        best = new_best

    if ALONE:
        shares = tl.exp(best - tl.max(best))
        result = tl.sum(attended * shares[:, None], 0)[None, :] / tl.sum(total * shares)
    else:
        result = tl.trans(attended) / total[:, None]
    tl.store(out + row * (GROUP * KV_HEADS * WIDTH) + heads, result, group < GROUP)


def decode(queries: Tensor, kv: Tensor, cache: Paged, pages: Tensor, positions: Tensor) -> Tensor:
    (rows, heads, width), kv_heads = queries.shape, kv.shape[1] // 2
    out, group = queries.new_empty(rows, heads, width), heads // kv_heads
    paged_kernel[(rows * kv_heads,)](
        queries, kv, *cache, pages, positions, out,
        queries.stride(0), kv.stride(0), pages.stride(0), positions.stride(0),
        KV_HEADS=kv_heads, GROUP=group, WIDTH=width, PAGE_SIZE=cache.page_size,
        LARGEST=LARGEST.get(cache.values.dtype, 1.0), LEAST_PEAK=LEAST_PEAK,
        **tiling(rows * kv_heads, group, narrow=cache.peaks is not None), enable_fp_fusion=True,
    )  # fmt: skip
    return out
