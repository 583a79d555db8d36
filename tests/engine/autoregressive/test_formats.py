"""Low-precision caches and weights."""

from functools import cache

import pytest
import torch
import triton
import triton.language as tl

from evenvox.engine.autoregressive import int4, triton_int4
from evenvox.engine.autoregressive.formats import check_formats
from evenvox.engine.autoregressive.matrices import Fp8, Int4
from evenvox.engine.errors import SetupError
from evenvox.engine.kernels.attention import Paged
from evenvox.engine.processes.tuning import Tuning
from evenvox.engine.runtime import Runtime
from support import quality
from support.signals import snr_db

DEVICE = "cuda:0" if torch.cuda.is_available() else "cpu"


@cache
def perplexity(**choice):
    return quality.perplexity(Tuning(**choice), windows=2)


@pytest.mark.parametrize(
    ("choice", "most"), [({"kv_cache": "int8"}, 1.02), ({"kv_cache": "fp8"}, 1.02), ({"weights": "fp8"}, 1.03)]
)
def test_eight_bits_hardly_raise_the_perplexity_of_real_weights(choice, most):
    assert 10 < perplexity() < 50
    assert perplexity() != perplexity(**choice) < most * perplexity()


@pytest.mark.parametrize(("kv_cache", "least_db"), [("int8", 42), ("fp8", 30)])
def test_an_eight_bit_cache_keeps_loud_quiet_and_silent_heads_in_about_half_the_bytes(kv_cache, least_db):
    runtime = Runtime(Tuning(DEVICE, kv_cache=kv_cache))
    layer, cells = Paged.empty((3, 4, 32, 64), runtime), torch.tensor([[2, 0, 1], [31, 0, 5]], device=DEVICE)
    kv = (torch.randn(3, 4, 64) * torch.tensor([1e4, 1, 1e-3, 0])[:, None]).to(DEVICE, runtime.half)
    layer.write(*cells, layer.encode(kv))
    read = layer.read(*cells).float().cpu()
    assert all(snr_db(read[:, head], kv[:, head].float().cpu()) > least_db for head in range(3))
    assert not read[:, 3].any()
    assert layer.nbytes < 0.54 * 2 * layer.values.numel()


def uneven_weight(outputs, inputs):
    generator = torch.Generator().manual_seed(0)
    weight = torch.randn(outputs, inputs, generator=generator) / inputs**0.5
    weight[:, 7] *= 20
    weight[3] = weight[:, 11] = 0
    return weight.to(DEVICE, torch.float16)


@triton.jit
def sixteen_plus_nibble(words, INDEX: tl.constexpr):
    return (16 + ((words >> (4 * INDEX)) & 15)).to(tl.float16)


@pytest.mark.parametrize("rows", [2, 24, 100, 130])
@pytest.mark.parametrize("kind", [Fp8, Int4])
def test_each_product_matches_its_dequantised_reference(kind, rows, monkeypatch):
    if DEVICE == "cpu":  # the interpreter runs no assembly
        monkeypatch.setattr(triton_int4, "sixteen_plus_nibble", sixteen_plus_nibble)
    matrix, x = kind(uneven_weight(192, 576)), torch.randn(rows, 576).to(DEVICE, torch.float16)
    assert snr_db(matrix(x).float().cpu(), matrix.in_float32()(x.float()).cpu()) > 50
    assert not triton_int4.PRODUCT.replaced


@pytest.mark.skipif(DEVICE == "cpu", reason="the interpreter has no bfloat16")
@pytest.mark.parametrize("kind", [Fp8, Int4])
def test_each_product_takes_activations_beyond_the_range_of_float16(kind):
    matrix, x = kind(uneven_weight(192, 576).bfloat16()), 1e6 * torch.randn(24, 576).to(DEVICE, torch.bfloat16)
    assert snr_db(matrix(x).float().cpu(), matrix.in_float32()(x.float()).cpu()) > 40
    assert not triton_int4.PRODUCT.replaced


def test_the_plain_four_bit_product_matches_too(monkeypatch):
    monkeypatch.setattr(triton_int4, "PRODUCT", int4.int4_product)
    matrix, x = Int4(uneven_weight(192, 576)), torch.randn(24, 576).to(DEVICE, torch.float16)
    assert snr_db(matrix(x).float().cpu(), matrix.in_float32()(x.float()).cpu()) > 50


@pytest.mark.parametrize(("kind", "least_db", "bits"), [(Fp8, 27, 8.1), (Int4, 19, 4.3)])
def test_a_column_of_large_weights_does_not_spoil_the_others(kind, least_db, bits):
    weight, x = uneven_weight(256, 1024), torch.randn(16, 1024).to(DEVICE)
    x[:, 7] = 0
    assert snr_db(kind(weight).in_float32()(x).cpu(), (x @ weight.float().T).cpu()) > least_db
    assert 8 * kind(weight).nbytes < bits * weight.numel()


@pytest.mark.parametrize(
    ("choice", "capability", "compiled", "message"),
    [
        ({"weights": "fp8"}, (8, 6), True, "--weights fp8 needs .* RTX 3090 has 8.6: use --weights int4"),
        ({"kv_cache": "fp8"}, (8, 6), True, "--kv-cache fp8 needs .*: use --kv-cache int8"),
        ({"weights": "int4"}, (8, 9), False, "--weights int4 runs on a Triton kernel: install a C compiler"),
    ],
)
def test_a_format_that_a_card_lacks_is_refused_with_the_alternative(choice, capability, compiled, message):
    with pytest.raises(SetupError, match=message):
        check_formats(Tuning(**choice), "RTX 3090", capability, compiled)
    check_formats(Tuning(**choice), "RTX 4090", (8, 9), compiled=True)
