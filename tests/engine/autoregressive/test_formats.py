"""Low-precision caches and weights."""

from functools import cache

import pytest
import torch

from evenvox.engine.autoregressive.weights import int4, triton_int4
from evenvox.engine.autoregressive.weights.formats import check_formats
from evenvox.engine.autoregressive.weights.matrices import Fp8, Int4
from evenvox.engine.autoregressive.weights.rounding import calibrated, nearest
from evenvox.engine.errors import SetupError
from evenvox.engine.kernels.attention import Paged
from evenvox.engine.models import check_quantisation
from evenvox.engine.processes.tuning import Tuning
from evenvox.engine.runtime import Runtime
from support import quality
from support.layers import plain_nibbles  # noqa: F401
from support.signals import snr_db

DEVICE = "cuda:0" if torch.cuda.is_available() else "cpu"


@cache
def perplexity(**choice):
    return quality.perplexity(Tuning(**choice), windows=2)


@pytest.mark.parametrize(
    ("choice", "most"),
    [
        ({"kv_cache": "int8"}, 1.02),
        ({"kv_cache": "fp8"}, 1.02),
        ({"kv_cache": "k8v4"}, 1.02),
        ({"weights": "fp8"}, 1.03),
    ],
)
def test_six_or_eight_bits_hardly_raise_the_perplexity_of_real_weights(choice, most):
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


def test_a_six_bit_cache_keeps_keys_to_eight_bits_and_values_to_four():
    runtime = Runtime(Tuning(DEVICE, kv_cache="k8v4"))
    layer, cells = Paged.empty((3, 8, 32, 64), runtime), torch.tensor([[2, 0, 1], [31, 0, 5]], device=DEVICE)
    kv = (torch.randn(3, 8, 64) * torch.tensor([1e4, 1, 1e-3, 0] * 2)[:, None]).to(DEVICE, runtime.half)
    layer.write(*cells, runtime.compile(Paged.encode)(layer, kv))
    read, peaks = runtime.compile(Paged.read)(layer, *cells), kv.float().abs().amax(2, keepdim=True).clamp(min=1e-4)
    key_errors, value_errors = ((read.float() - kv).abs() / peaks).chunk(2, 1)
    assert key_errors.max() < 0.7 / 127
    assert value_errors.max() < 8.2 / 127
    assert 8 * layer.nbytes == (6 * 64 + 8 * runtime.half.itemsize) * 3 * 8 * 32


def uneven_weight(outputs, inputs):
    generator = torch.Generator().manual_seed(0)
    weight = torch.randn(outputs, inputs, generator=generator) / inputs**0.5
    weight[:, 7] *= 20
    weight[3] = weight[:, 11] = 0
    return weight.to(DEVICE, torch.float16)


@pytest.mark.usefixtures("plain_nibbles")
@pytest.mark.parametrize("rows", [2, 24, 100, 130])
@pytest.mark.parametrize("kind", [Fp8, Int4])
def test_each_product_matches_its_dequantised_reference(kind, rows):
    matrix, x = kind.of(uneven_weight(192, 576)), torch.randn(rows, 576).to(DEVICE, torch.float16)
    assert snr_db(matrix(x).float().cpu(), matrix.in_float32()(x.float()).cpu()) > 50
    assert not triton_int4.PRODUCT.replaced


@pytest.mark.skipif(DEVICE == "cpu", reason="the interpreter has no bfloat16")
@pytest.mark.parametrize("kind", [Fp8, Int4])
def test_each_product_takes_activations_beyond_the_range_of_float16(kind):
    matrix, x = kind.of(uneven_weight(192, 576).bfloat16()), 1e6 * torch.randn(24, 576).to(DEVICE, torch.bfloat16)
    assert snr_db(matrix(x).float().cpu(), matrix.in_float32()(x.float()).cpu()) > 40
    assert not triton_int4.PRODUCT.replaced


def test_the_plain_four_bit_product_matches_too(monkeypatch):
    monkeypatch.setattr(triton_int4, "PRODUCT", int4.int4_product)
    matrix, x = Int4.of(uneven_weight(192, 576)), torch.randn(24, 576).to(DEVICE, torch.float16)
    assert snr_db(matrix(x).float().cpu(), matrix.in_float32()(x.float()).cpu()) > 50


@pytest.mark.parametrize(("kind", "least_db", "bits"), [(Fp8, 27, 8.1), (Int4, 19, 4.3)])
def test_a_column_of_large_weights_does_not_spoil_the_others(kind, least_db, bits):
    weight, x = uneven_weight(256, 1024), torch.randn(16, 1024).to(DEVICE)
    x[:, 7] = 0
    assert snr_db(kind.of(weight).in_float32()(x).cpu(), (x @ weight.float().T).cpu()) > least_db
    assert 8 * kind.of(weight).nbytes < bits * weight.numel()


def test_calibration_keeps_products_with_unseen_inputs_nearer_than_plain_rounding_does():
    torch.manual_seed(0)
    weight = uneven_weight(192, 320).float()
    x = (torch.randn(2000, 40) @ torch.randn(40, 320) + torch.randn(2000, 320)).to(DEVICE)
    x[:, 5] *= 10
    x[:, 9] = 0
    seen, unseen = x.chunk(2)
    plain, fitted = (
        snr_db(Int4.packed(levels).in_float32()(unseen).cpu(), (unseen @ weight.T).cpu())
        for levels in (nearest(weight), calibrated(weight, seen))
    )
    assert fitted > plain + 6


@pytest.mark.skipif(DEVICE == "cpu", reason="calibrating takes a CPU a minute: run python -m support.quality")
def test_calibrated_four_bit_weights_raise_the_perplexity_of_unseen_text_by_12_percent_at_most():
    full, rounded = (quality.perplexity(Tuning(DEVICE, weights=weights), windows=5) for weights in ("full", "int4"))
    assert full < rounded < 1.12 * full


@pytest.mark.parametrize(
    ("choice", "capability", "compiled", "message"),
    [
        ({"weights": "fp8"}, (8, 6), True, "--weights fp8 needs .* RTX 3090 has 8.6: use --weights full"),
        ({"kv_cache": "fp8"}, (8, 6), True, "--kv-cache fp8 needs .*: use --kv-cache int8"),
        ({"weights": "int4"}, (8, 9), False, "--weights int4 runs on a Triton kernel: install a C compiler"),
    ],
)
def test_a_format_that_a_card_lacks_is_refused_with_the_alternative(choice, capability, compiled, message):
    with pytest.raises(SetupError, match=message):
        check_formats(Tuning(**choice), "RTX 3090", capability, compiled)
    check_formats(Tuning(**choice), "RTX 4090", (8, 9), compiled=True)


@pytest.mark.parametrize(
    ("specs", "kv_cache", "weights", "message"),
    [
        (
            ["piper", "chattts:/a/folder"],
            "int8",
            "int4",
            "int4 weights would wreck the speech of chattts: use full or fp8$",
        ),
        (
            ["qwen3-tts", "chattts"],
            "k8v4",
            "full",
            "k8v4 cache would wreck the speech of chattts: use full or fp8 or int8$",
        ),
        (["qwen3-tts"], "full", "int4", "int4 weights would wreck the speech of qwen3-tts: use full or fp8$"),
        (["piper"], "int8", "full", "only autoregressive models take int8 cache, .*: add chattts or qwen3-tts$"),
    ],
)
def test_a_speech_model_refuses_a_format_that_would_wreck_it_or_do_nothing(specs, kv_cache, weights, message):
    with pytest.raises(SetupError, match=message):
        check_quantisation(specs, kv_cache, weights)


def test_a_speech_model_takes_the_other_formats():
    check_quantisation(["piper"], "full", "full")
    check_quantisation(["piper", "chattts"], "fp8", "fp8")
    check_quantisation(["qwen3-tts"], "k8v4", "fp8")
