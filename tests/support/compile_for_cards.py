"""Launches each kernel on cards that are not there, and prints which of them Triton refused.

Triton's own compiler and checks run. Only its driver is a stand-in, which loads and launches nothing.
"""

import json
from functools import partial
from types import SimpleNamespace

import torch
import triton
import triton.language as tl
from layers import RAGGED, WHOLE, two_layers
from triton.backends.compiler import GPUTarget

from evenvox.engine.autoregressive.drawing import triton_picking, triton_sampling
from evenvox.engine.autoregressive.layers import lone_layer, triton_few_heads, triton_few_rows, triton_product
from evenvox.engine.autoregressive.layers.choice import FEW_ROWS
from evenvox.engine.autoregressive.layers.fused_layer import FusedLayers
from evenvox.engine.autoregressive.stages import triton_seats
from evenvox.engine.autoregressive.stages.seats import Seating
from evenvox.engine.autoregressive.weights import int4, triton_int4
from evenvox.engine.autoregressive.weights.matrices import Fp8, Full, Int4
from evenvox.engine.kernels import triton_level, triton_lstm
from evenvox.engine.kernels.attention import Bounds, Paged, triton_paged, triton_prefill, triton_short
from evenvox.engine.kernels.attention.rotary import HeadNorms
from evenvox.engine.kernels.branches import Branches, Layer
from evenvox.engine.kernels.causal_conv import SnakeConv
from evenvox.engine.kernels.choice import triton_kernels
from evenvox.engine.kernels.conv import Conv
from evenvox.engine.kernels.history import Filter, History
from evenvox.engine.kernels.layers import LayerNorm
from evenvox.engine.kernels.spans import Spans
from evenvox.engine.kernels.twins import Twins
from evenvox.engine.models.kokoro import triton_signal
from evenvox.engine.models.kokoro.fourier import Bases
from evenvox.engine.models.kokoro.source import Harmonics
from evenvox.engine.runtime import internals

SHARED_KIB = {75: 64, 86: 99, 89: 99, 120: 99}
SPANS = Spans(torch.zeros(32, dtype=torch.int64), torch.tensor([2]), torch.tensor([30]))


def driver_of(capability):
    return SimpleNamespace(
        get_current_device=lambda: capability,
        get_current_stream=lambda _: 0,
        get_current_target=lambda: GPUTarget("cuda", capability, 32),
        launcher_cls=lambda *_: lambda *_: None,
        utils=SimpleNamespace(
            get_device_properties=lambda _: {"max_shared_mem": 1024 * SHARED_KIB[capability]},
            load_binary=lambda *_: (None, None, 0, 0, 1024),
        ),
    )


@triton.jit
def constants_kernel(y, VALUES: tl.constexpr):
    tl.store(y, VALUES[0])


def halves(*shape):
    return torch.ones(shape, dtype=torch.float16)


def kokoro_launches(kernels, capability):
    recurrence = torch.ones(32, 2048), torch.ones(2, 256, 1024), SPANS
    yield "lstm", Twins(triton_lstm.recurrence, lambda *_: None), recurrence
    yield "norm", kernels.norm, (halves(32, 128), torch.ones(1, 256), SPANS)
    harmonics, bases, samples = Harmonics(*torch.ones(3, 9)), Bases.on("cpu"), torch.ones(32 * 600)
    yield "source", Twins(triton_signal.excite, lambda *_: None), (harmonics, torch.ones(64), SPANS.starts, SPANS)
    yield "analysis", Twins(triton_signal.analyse, lambda *_: None), (bases, samples, SPANS, torch.float16)
    yield "synthesis", Twins(triton_signal.synthesize, lambda *_: None), (bases, halves(32, 32), SPANS.mask())
    if capability > 75:
        yield "lstm team", kernels.recur, recurrence
        for kind in (torch.float16, torch.float32):
            x, weight = torch.ones(4096, 128, dtype=kind), torch.ones(1024, 3, 128, dtype=kind)
            yield f"product {kind}", kernels.multiply, (x, Conv(weight, x[0]))
        x, layer = (
            halves(32 * 20, 256),
            Layer.of(slice(512), torch.ones(1, 256), [halves(256, 3, 256)], halves(1, 256), 5),
        )
        yield "branches", kernels.refine, (x, x, Branches([layer] * 2, [], 0, 0.1), torch.ones(1, 512), SPANS)


def few_layers():
    """The widest of the code predictor's products, and the talker's attention."""
    wide = partial(torch.ones, dtype=torch.bfloat16)
    residual = triton_few_rows.begin(wide(FEW_ROWS, 1024), None, wide(1024), early=False)
    inner = triton_few_rows.normed_product(residual, 1e-6, wide(6144, 1024), gated=True, early=False)
    triton_few_rows.added_product(inner, wide(1024, 3072), residual, wide(1024), early=False)
    norms, pages = HeadNorms(torch.ones(4, 128), 1e-6), torch.zeros(2, 1, dtype=torch.int32)
    tensors = wide(2, 512), norms, torch.ones(16, 256), wide(1, 2, 32, 128), pages, pages[:, 0], wide(2, 256)
    triton_few_heads.attend(*tensors, early=False)


def piper_launches(kernels, capability):
    rows, mask = torch.zeros(4096, dtype=torch.int64), torch.ones(4096, dtype=torch.bool)
    yield "draw", kernels.sample, (halves(2, 384), rows, rows, halves(1))
    yield "draw two", kernels.sample, (torch.ones(1, 4), rows, rows, torch.ones(1))
    if capability < 89:  # sm_75 does without them, and sm_86 has the same instructions and limits as sm_89
        return
    yield "enter", kernels.convolve, (halves(32, 192), Conv(halves(256, 7, 192)), 1, mask[:32], (halves(32, 256),))
    x, last = halves(4096, 192), Conv(halves(1, 7, 32))
    yield "gate", kernels.gate, (x, Conv(halves(384, 5, 192)), halves(1, 384), rows, x)
    yield "pcm", kernels.convolve_to_pcm, (halves(256, 32), last, halves(1, 1), halves(1, 256).short())
    for channels, length in (128, 2**15), (32, 4096):
        x, convs = halves(2, length, channels), [Conv(halves(channels, k, channels), halves(channels)) for k in (3, 7)]
        yield f"level {channels}", Twins(triton_level.side_by_side, lambda *_: None), (x, convs, x, mask, True, 0.1)


def chattts_launches(kernels, timeline, capability):
    x, history, ones = torch.ones(32, 512), History(halves(13, 512), 12, 2, timeline[0]), torch.ones(512)
    yield "spread", kernels.spread, (history, x, timeline)
    yield "filtered", kernels.filtered, (history, x, timeline, Filter(x, ones, LayerNorm(ones, ones), ones))
    yield "rectangular", kernels.rectangular, (x, torch.float16)
    yield "overlap", kernels.overlap_add, (history, x.half(), timeline, ones.view(4, -1))
    cache = SimpleNamespace(page_size=32, tokens=timeline, hidden=x.half())
    seating = Seating(cache, SimpleNamespace(table=x.half(), has_queue=True), timeline[0, :4], 4, 16)
    yield "begin", Twins(triton_seats.begin_step, lambda *_: None), (seating, timeline)
    yield "end", Twins(triton_seats.end_step, lambda *_: None), (seating, timeline, x.half(), timeline, timeline)
    width, cells = 128 if capability > 75 else 16, timeline[:, 0]  # without tensor cores it is slow to compile
    tensors = halves(2, 4, width), halves(2, 4, width), Paged(halves(1, 4, 32, width)), cells, cells
    yield "prefill", Twins(triton_prefill.prefill, lambda *_: None), (*tensors, Bounds(cells, cells, 2, 2))


def launches(capability):
    """Each kernel in the shape that needs the most of a card."""
    kernels = triton_kernels.__wrapped__()
    # Triton uses no tensor cores on sm_75, where the largest tiles of these two take ten seconds each to compile.
    inputs, outputs, rows = (256, 1024, 512) if capability > 75 else (32, 1, 2)
    conv, addend = Conv(halves(outputs, 3, inputs), halves(outputs)), halves(32, outputs)
    yield "conv", kernels.convolve, (halves(32, inputs), conv, 0.1, SPANS.mask(), (addend, addend))
    packed = torch.ones(8, 128, 32, dtype=torch.int16), halves(8, 128, 2)
    yield "int4", Twins(triton_int4.int4_product, int4.int4_product), (halves(rows, 1024), *packed, 1)
    tensors = halves(2, 1, 32000), torch.ones(2, 16, 1).int(), torch.ones(2, 3), torch.ones(2), *torch.ones(2, 2).long()
    yield "sample", Twins(triton_sampling.sample, lambda *_: None), (*tensors, 1)
    layers = two_layers(RAGGED, Fp8.of if capability == 89 else Full, "cpu")
    tensors = *layers, torch.ones(300, 144), halves(300, 192), torch.ones(300, 128)
    yield (
        "layer",
        Twins(FusedLayers(torch.float16, capability >= 80, capability >= 90).between, lambda *_: None),
        tensors,
    )
    if capability > 75:
        kind, peaks = (torch.float8_e4m3fn, torch.ones(4096)) if capability == 89 else (torch.float16, None)
        weight = torch.empty(4096, 4096, dtype=kind)
        tensors = weight[:128], weight, (peaks, peaks), torch.float16, capability != 86, capability >= 90
        yield "product", Twins(triton_product.product, lambda *_: None), tensors
        tensors = *two_layers(WHOLE, Int4.of, "cpu"), torch.ones(2, 256), halves(2, 128), torch.ones(2, 128)
        if capability == 89:
            yield "lone layer", Twins(lone_layer.between, lambda *_: None), (*tensors, False)

    near = torch.ones(9, 96)
    yield "attention", kernels.attend, (torch.ones(32, 6 * 96), near, near, SPANS.owners, SPANS.owners + 32)
    x, norm = torch.ones(2048, 192), LayerNorm(torch.ones(192), torch.ones(192))
    if capability > 75:
        yield "dense", kernels.dense, (x, Conv(torch.ones(768, 3, 192), torch.ones(768)), x[:, 0].bool())
    yield "mingle", kernels.mingle, (x, x[:3], x[0], 3, x[:, 0].bool(), norm)
    yield "add normed", kernels.add_normed, (x, x, norm)
    yield "spline", kernels.invert_spline, (torch.ones(32, 1), torch.ones(32, 29), 0.1)
    yield from kokoro_launches(kernels, capability)
    yield from piper_launches(kernels, capability)
    history, timeline = History(halves(13, 384), 12, 2, torch.zeros(1)), torch.zeros(32, 5, dtype=torch.int32)
    yield "history", kernels.remember, (history, torch.ones(32, 384), timeline)
    yield from chattts_launches(kernels, timeline, capability)

    for channels in (192, 768) if capability > 75 else (16,):
        x, past = halves(32, 128, channels), halves(2, 6, channels)
        unit = (SnakeConv(halves(channels, taps, channels), torch.ones(3, channels)) for taps in (7, 1))
        yield f"snake {channels}", kernels.snake_convolve, (x, past, timeline, *unit, x, True)
    yield "past", kernels.keep_past, (x, past, timeline)
    window = History(halves(72, 2048), 71, 1, torch.zeros(1))
    yield "window", kernels.attend_window, (halves(32, 3072), window, timeline, torch.ones(72, 2, 32))

    paged = partial(triton_paged.decode, capability=capability)
    narrow = torch.float8_e4m3fn if capability == 89 else torch.int8
    for group, width, kind in [(4, 128, torch.float16), (1, 64, narrow)]:
        cache = Paged(halves(1, 4, 32, width).to(kind), None if kind is torch.float16 else halves(1, 4, 32))
        tensors = halves(2, 2 * group, width), halves(2, 4, width), cache, timeline[:2], timeline[:2, 0]
        yield f"paged {width} {kind}", Twins(paged, lambda *_: None), tensors
    for group, width in [(4, 128), (1, 64)]:
        keys = torch.ones(1, 2, 32, width, dtype=torch.int8)
        cache = Paged(keys, halves(1, 4, 32), keys[..., : width // 2])
        tensors = halves(2, 2 * group, width), halves(2, 4, width), cache, timeline[:2], timeline[:2, 0]
        yield f"paged {width} k8v4", Twins(paged, lambda *_: None), tensors

    # A model that overflows float16.
    wide = torch.bfloat16 if capability > 75 else torch.float32
    qkv, out, norms = (
        torch.ones(2, 512, dtype=wide),
        torch.ones(2, 256, dtype=wide),
        HeadNorms(torch.ones(4, 128), 1e-6),
    )
    tensors = qkv, norms, torch.ones(16, 256), qkv.new_ones(2, 2, 16, 128), 15, out
    yield "short", Twins(triton_short.attend_short, lambda *_: None), tensors
    yield "pick", Twins(triton_picking.pick, lambda *_: None), (qkv.new_ones(2, 3072), torch.ones(2, 4), torch.ones(2))
    if capability > 75:
        yield "few rows", Twins(few_layers, lambda: None), ()
    if capability == 89:
        tensors = qkv.view(2, 4, 128), qkv.view(2, 4, 128), Paged(qkv.new_ones(1, 4, 32, 128).to(narrow), qkv)
        yield "wide paged", Twins(paged, lambda *_: None), (*tensors, timeline[:2], timeline[:2, 0])


compiled, replaced = [], {}
internals.watch_kernels(lambda: compiled.append("kernel"))
for capability in SHARED_KIB:
    triton.runtime.driver.set_active(driver_of(capability))
    replaced[capability] = []
    for name, twins, arguments in launches(capability):
        twins(*arguments)
        replaced[capability] += [name] * twins.replaced
compiled.clear()
constants_kernel[(1,)](torch.ones(1), (tl.constexpr(1),))  # counting a kernel must not need its constants as JSON
assert compiled == ["kernel"]
print(json.dumps(replaced))
