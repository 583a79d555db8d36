# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""One decode step's attention and cache write in one kernel: a program for each row and kv head.

A *slot* holds one head's key or value at one position. The online softmax ends with the new token, which is never
read back. An 8-bit cache's scales go on the scores and weights, which is far less work than scaling the vectors.
Its values are read in pairs of channels, since the GPU transposes only 16-bit words on their way to a tensor core.
With 4-bit values, keys and values have a tensor each, in which a *place* stands for a slot.
"""

import triton
import triton.language as tl
from torch import Tensor
from triton.language.extra.cuda import gdc_launch_dependents, gdc_wait

from evenvox.engine.kernels.attention.paged import LEAST_PEAK, Paged

FEW_PROGRAMS = 400


def tiling(programs: int, width: int, narrow: bool, capability: int) -> dict[str, int]:
    """A warp for each page. One needs no barriers, which is best once there are enough programs to fill the GPU."""
    warps = 1
    if programs <= FEW_PROGRAMS:
        warps = min(1024 // width, 8) if narrow and 3 * programs <= FEW_PROGRAMS else min(256 // width, 4)
    if capability < 80:  # without tensor cores, a product takes far more shared memory
        warps = min(warps, 2)
    # Finding the page takes stages of its own, so five keep two tiles on their way.
    stages = 1 if warps == 8 else 3 if warps > 1 else 2 if not narrow else 5 if programs < 4 * FEW_PROGRAMS else 3
    return {"BLOCK_KEYS": 32 * warps, "STAGES": stages, "num_warps": warps}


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
    vectors, cache, places, peaks, slots, kept,
    WIDTH: tl.constexpr, LARGEST: tl.constexpr, LEAST_PEAK: tl.constexpr, NIBBLES: tl.constexpr = False,
):  # fmt: skip
    """Returns the vectors [n, width] as they will be read back."""
    kind: tl.constexpr = cache.dtype.element_ty
    steps = 1.0
    if peaks is not None:
        peak = tl.maximum(tl.max(tl.abs(vectors), 1, keep_dims=True), LEAST_PEAK).to(peaks.dtype.element_ty)
        tl.store(peaks + slots, peak, kept)
        steps = peak.to(tl.float32) / LARGEST
        vectors = vectors.to(tl.float32) * (tl.div_rn(1.0, peak.to(tl.float32)) * LARGEST)  # rounds as PyTorch does
        if kind == tl.int8:
            vectors = tl.floor(vectors if NIBBLES else vectors + 0.5)
    stored = vectors.to(kind)
    if NIBBLES:
        even, odd = tl.split(tl.reshape(stored, (stored.shape[0], WIDTH // 2, 2)))
        tl.store(cache + places * (WIDTH // 2) + tl.arange(0, WIDTH // 2)[None, :], even >> 4 & 15 | odd & -16, kept)
        stored = stored & -16 | 8
    else:
        tl.store(cache + places * WIDTH + tl.arange(0, WIDTH)[None, :], stored, kept)
    return stored.to(tl.float32) * steps


@triton.jit
def store_kv(
    keys, values, cache, peaks, nibbles, page, within, kept,
    TO_VALUE: tl.constexpr, WIDTH: tl.constexpr, LARGEST: tl.constexpr, LEAST_PEAK: tl.constexpr,
):  # fmt: skip
    """Into the slots [n, 1] `within` a page."""
    slots = page.to(tl.int64) * (2 * TO_VALUE) + within
    if nibbles is None:
        keys = _store(keys, cache, slots, peaks, slots, kept, WIDTH, LARGEST, LEAST_PEAK)
        values = _store(values, cache, slots + TO_VALUE, peaks, slots + TO_VALUE, kept, WIDTH, LARGEST, LEAST_PEAK)
    else:
        places = page.to(tl.int64) * TO_VALUE + within
        keys = _store(keys, cache, places, peaks, slots, kept, WIDTH, LARGEST, LEAST_PEAK)
        values = _store(values, nibbles, places, peaks, slots + TO_VALUE, kept, WIDTH, LARGEST, LEAST_PEAK, True)
    return keys, values


@triton.jit
def _load(
    cache, places, peaks, slots, seen,
    KIND: tl.constexpr, WIDTH: tl.constexpr, LARGEST: tl.constexpr, NIBBLES: tl.constexpr = False,
):  # fmt: skip
    """[..., width], and what each vector is to be multiplied by."""
    STORED: tl.constexpr = WIDTH // 2 if NIBBLES else WIDTH
    starts = cache + tl.expand_dims(places, -1) * STORED
    vectors = tl.load(starts + tl.arange(0, STORED), tl.expand_dims(seen, -1), other=0.0)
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


@triton.jit
def _byte(pairs, WHICH: tl.constexpr, STORED: tl.constexpr, KIND: tl.constexpr):
    """The low or high byte of each 16-bit word, widened as `_widen` does."""
    if KIND != tl.float16:  # noqa: SIM300
        wide = _widen((pairs >> 8 * WHICH).to(tl.int8).to(STORED, bitcast=True), KIND)
    elif STORED == tl.int8:  # noqa: SIM300
        wide = tl.inline_asm_elementwise(
            """{.reg .b32 bytes, bias; xor.b32 bytes, $1, 0x80808080; mov.b32 bias, 0x64806480;
            prmt.b32 bytes, bytes, 0x64646464, """
            + ("0x5351" if WHICH else "0x5250") + "; sub.f16x2 $0, bytes, bias;}",
            "=r,r", [pairs], tl.float16, is_pure=True, pack=2,
        )  # fmt: skip
    else:
        wide = tl.inline_asm_elementwise(
            """{.reg .b32 bytes; .reg .b16 low, high; prmt.b32 bytes, $1, $1, 0x3120; mov.b32 {low, high}, bytes;
            cvt.rn.f16x2.e4m3x2 $0, """ + ("high" if WHICH else "low") + ";}",
            "=r,r", [pairs], tl.float16, is_pure=True, pack=2,
        )  # fmt: skip
    return wide


@triton.jit(do_not_specialize=["pages_stride", "positions_stride"], do_not_specialize_on_alignment=["pages"])
def paged_kernel(
    queries, kv, cache, peaks, nibbles, pages, positions, out,
    queries_stride, kv_stride, pages_stride, positions_stride,
    KV_HEADS: tl.constexpr, GROUP: tl.constexpr, WIDTH: tl.constexpr, PAGE_SIZE: tl.constexpr,
    LARGEST: tl.constexpr, LEAST_PEAK: tl.constexpr, EARLY: tl.constexpr,
    BLOCK_GROUP: tl.constexpr, BLOCK_KEYS: tl.constexpr, STAGES: tl.constexpr,
):  # fmt: skip
    TO_VALUE: tl.constexpr = KV_HEADS * PAGE_SIZE
    SCALE: tl.constexpr = WIDTH**-0.5
    KIND: tl.constexpr = queries.dtype.element_ty
    PAIRED: tl.constexpr = peaks is not None and nibbles is None
    row, kv_head = tl.program_id(0) // KV_HEADS, tl.program_id(0) % KV_HEADS
    if EARLY:
        gdc_launch_dependents()
    position = tl.load(positions + row * positions_stride)
    pages += row * pages_stride
    last_page = tl.load(pages + position // PAGE_SIZE)
    if EARLY:
        gdc_wait()  # the step's table was uploaded before any of its kernels began
    group, channels = tl.arange(0, BLOCK_GROUP)[None, :], tl.arange(0, WIDTH)
    heads = (kv_head * GROUP + group) * WIDTH + channels[:, None]
    query = tl.load(queries + row * queries_stride + heads, group < GROUP, other=0.0)
    kv += row * kv_stride + kv_head * WIDTH + channels[None, :]
    key, value = tl.load(kv), tl.load(kv + KV_HEADS * WIDTH)

    best, totals = tl.full((BLOCK_GROUP,), -float("inf"), tl.float32), tl.zeros((BLOCK_KEYS, BLOCK_GROUP), tl.float32)
    attended = tl.zeros((WIDTH // 2 if PAIRED else WIDTH, BLOCK_GROUP), tl.float32)
    odd = attended
    for first in tl.range(0, position, BLOCK_KEYS, num_stages=STAGES):
        earlier = first + tl.arange(0, BLOCK_KEYS)
        seen = earlier < position
        if BLOCK_KEYS == PAGE_SIZE:
            page, within = tl.load(pages + first // PAGE_SIZE), kv_head * PAGE_SIZE + tl.arange(0, PAGE_SIZE)
        else:
            page = tl.load(pages + earlier // PAGE_SIZE, seen, other=0)
            within = kv_head * PAGE_SIZE + earlier % PAGE_SIZE
        keys, key_steps, values, value_steps = load_kv(
            cache, peaks, nibbles, page, within, seen, KIND, TO_VALUE, WIDTH, LARGEST
        )
        if PAIRED:
            slots = page.to(tl.int64) * (2 * TO_VALUE) + TO_VALUE + within
            words = cache.to(tl.pointer_type(tl.int16)) + slots[:, None] * (WIDTH // 2) + tl.arange(0, WIDTH // 2)
            pairs = tl.trans(tl.load(words, seen[:, None], other=0))
        scores = tl.where(seen[:, None], tl.dot(keys, query) * (key_steps * SCALE)[:, None], -float("inf"))
        new_best = tl.maximum(best, tl.max(scores, 0))
        fade, weights = tl.exp(best - new_best)[None, :], tl.exp(scores - new_best[None, :])
        scaled = (weights * value_steps[:, None]).to(KIND)
        if PAIRED:
            attended = tl.dot(_byte(pairs, 0, cache.dtype.element_ty, KIND), scaled, attended * fade)
            odd = tl.dot(_byte(pairs, 1, cache.dtype.element_ty, KIND), scaled, odd * fade)
        else:
            attended = tl.dot(tl.trans(values), scaled, attended * fade)
        best, totals = new_best, totals * fade + weights
    if PAIRED:
        attended = tl.reshape(tl.permute(tl.join(attended, odd), 0, 2, 1), WIDTH, BLOCK_GROUP)

    own = tl.full((1, 1), 0, tl.int32) + kv_head * PAGE_SIZE + position % PAGE_SIZE
    key, value = store_kv(key, value, cache, peaks, nibbles, last_page, own, None, TO_VALUE, WIDTH, LARGEST, LEAST_PEAK)
    score = tl.sum(query.to(tl.float32) * tl.trans(key), 0) * SCALE
    most = tl.maximum(best, score)
    fade, weight = tl.exp(best - most)[None, :], tl.exp(score - most)[None, :]
    result = (attended * fade + tl.trans(value) * weight) / (tl.sum(totals, 0)[None, :] * fade + weight)
    tl.store(out + row * (GROUP * KV_HEADS * WIDTH) + heads, result, group < GROUP)


def decode(queries: Tensor, kv: Tensor, cache: Paged, pages: Tensor, positions: Tensor, capability: int = 80) -> Tensor:
    """From sm_90 on, it starts early, while the kernel before it still runs."""
    (rows, heads, width), kv_heads = queries.shape, cache.kv_heads
    out, group = queries.new_empty(rows, heads, width), heads // kv_heads
    tiles, early = tiling(rows * kv_heads, width, cache.peaks is not None, capability), capability >= 90
    paged_kernel[(rows * kv_heads,)](
        queries, kv, *cache, pages, positions, out,
        queries.stride(0), kv.stride(0), pages.stride(0), positions.stride(0),
        KV_HEADS=kv_heads, GROUP=group, WIDTH=width, PAGE_SIZE=cache.page_size,
        LARGEST=cache.largest, LEAST_PEAK=LEAST_PEAK, EARLY=early,
        BLOCK_GROUP=max(triton.next_power_of_2(group), 8),  # the least that a tensor core takes
        **tiles, launch_pdl=early, enable_fp_fusion=True,
    )  # fmt: skip
    return out
