"""The Triton kernel runs on the GPU if there is one, and otherwise in Triton's interpreter."""

import logging
from functools import partial
from importlib.util import find_spec

import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention

from evenvox.engine.autoregressive.llama import rotations
from evenvox.engine.kernels.attention import (
    Bounds,
    DecodeBackend,
    Heads,
    Paged,
    PrefillBackend,
    choice,
    cpu_paged,
    reference,
    short,
    triton_paged,
    triton_prefill,
    triton_short,
)
from evenvox.engine.kernels.attention.rotary import HeadNorms
from evenvox.engine.processes.tuning import Tuning
from evenvox.engine.runtime import Runtime
from support.signals import snr_db

GPU = torch.cuda.is_available()
NEEDS_TRUE_FP8 = pytest.mark.skipif(not GPU, reason="the interpreter rounds 1.99 to 1.0 in FP8")
SHAPES = [Heads(2, 2, 64), Heads(6, 2, 64), Heads(4, 1, 128)]


@pytest.fixture(scope="module")
def runtime():
    return Runtime(Tuning("cuda:0" if GPU else "cpu"))


@pytest.mark.parametrize("heads", SHAPES)
@pytest.mark.parametrize("kv_cache", ["full", "int8", "k8v4", pytest.param("fp8", marks=NEEDS_TRUE_FP8)])
@pytest.mark.parametrize("few_programs", [0, 400])
def test_the_paged_kernel_matches_the_reference(heads, kv_cache, few_programs, monkeypatch):
    monkeypatch.setattr(triton_paged, "FEW_PROGRAMS", few_programs)
    runtime = Runtime(Tuning("cuda:0" if GPU else "cpu", kv_cache=kv_cache))
    assert choice.decode_error(heads, runtime, DecodeBackend("triton", triton_paged.decode)) < 0.002


@pytest.mark.parametrize(
    ("heads", "kv_cache"),
    [
        (Heads(3, 3, 64), "full"),
        (Heads(2, 1, 128), "int8"),
        (Heads(2, 2, 16), "k8v4"),
        pytest.param(Heads(8, 2, 128), "fp8", marks=NEEDS_TRUE_FP8),
    ],
)
def test_the_prefill_kernel_matches_the_reference(heads, kv_cache):
    runtime = Runtime(Tuning("cuda:0" if GPU else "cpu", kv_cache=kv_cache))
    assert choice.prefill_error(heads, runtime, PrefillBackend("triton", triton_prefill.prefill)) < 0.002


@pytest.mark.parametrize("heads", SHAPES)
def test_a_cpu_decodes_by_whole_pages_as_the_reference_does(heads):
    runtime = Runtime(Tuning())
    assert (backend := choice.choose_decode(heads, runtime)).attend is cpu_paged.decode
    assert choice.decode_error(heads, runtime, backend) < 1e-6


@pytest.mark.skipif(not GPU, reason="needs a CUDA GPU")
@pytest.mark.parametrize("heads", SHAPES)
def test_a_gpu_gets_fast_back_ends(heads, runtime):
    assert choice.choose_prefill(heads, runtime) is not choice.REFERENCE_PREFILL
    assert choice.choose_decode(heads, runtime) is not choice.REFERENCE_DECODE


@pytest.mark.parametrize("decode", [reference.decode, cpu_paged.decode])
def test_the_references_are_causal_attention_over_each_sequence_alone(decode):
    torch.manual_seed(0)
    queries, kv = torch.randn(40, 4, 8), torch.randn(40, 4, 8)
    keys, values = kv.transpose(0, 1).repeat_interleave(2, 0).chunk(2)
    expected = scaled_dot_product_attention(queries.transpose(0, 1), keys, values, is_causal=True).transpose(0, 1)

    starts = torch.tensor([[0, 5, 15], [0, 5, 45]], dtype=torch.int32)
    packed = torch.cat([queries[:5], queries[30:]]), torch.cat([kv[:5], kv])
    assert snr_db(reference.prefill(*packed, Bounds(*starts, 10, 40)), torch.cat([expected[:5], expected[30:]])) > 100

    cache, pages = Paged(torch.full((5, 4, 16, 8), torch.nan)), torch.tensor([[4, 1, 3]])
    steps = [decode(queries[[at]], kv[[at]], cache, pages, torch.tensor([at])) for at in range(40)]
    assert snr_db(torch.cat(steps), expected) > 100


def test_a_back_end_that_is_wrong_or_fails_is_passed_over_and_the_log_names_the_choice(runtime, caplog):
    def forgets_to_store(queries, kv, cache, pages, positions):
        return reference.decode(queries, kv, Paged(cache.values.clone()), pages, positions)

    def is_missing(*_):
        raise ImportError("no such package")

    attempts = {"forgetful": forgets_to_store, "missing": is_missing, "sound": reference.decode}
    candidates = [DecodeBackend(*attempt) for attempt in attempts.items()]
    with caplog.at_level(logging.INFO):
        trial = partial(choice.decode_error, SHAPES[0], runtime)
        chosen = choice.quickest_correct("Decode attention", candidates, choice.REFERENCE_DECODE, trial, lambda _: 1.0)
    assert chosen.name == "sound"
    assert [record.levelname for record in caplog.records] == ["WARNING", "WARNING", "INFO"]
    assert caplog.messages[-1] == "Decode attention: sound"


@pytest.mark.parametrize(("later_us", "winner"), [(200, "first"), (95, "first"), (80, "later")])
def test_a_later_back_end_is_chosen_only_if_it_is_clearly_quicker(later_us, winner, caplog):
    first, later = (DecodeBackend(name, reference.decode) for name in ("first", "later"))
    seconds = {first: 100e-6, later: later_us * 1e-6}
    with caplog.at_level(logging.INFO):
        assert (
            choice.quickest_correct("Decode attention", [first, later], None, lambda _: 0, seconds.get).name == winner
        )
    assert caplog.messages == [f"Decode attention: {winner} (a layer takes first 100 µs, later {later_us} µs)"]


def test_the_timed_trials_are_batches_that_a_back_end_can_run(runtime, monkeypatch):
    monkeypatch.setattr(choice, "TIMED_LAYERS", 1)
    monkeypatch.setattr(choice, "TIMED_CACHE_VALUES", 2**17)
    assert choice.prefill_seconds(Heads(1, 1, 16), runtime, choice.REFERENCE_PREFILL) > 0
    assert choice.decode_seconds(Heads(1, 1, 16), runtime, choice.REFERENCE_DECODE) > 0


@pytest.mark.skipif(not (GPU and find_spec("flash_attn")), reason="needs a CUDA GPU and flash-attn")
def test_flash_attn_is_correct_and_is_timed_against_the_others(runtime, caplog):
    with caplog.at_level(logging.INFO, choice.log.name):
        choice.choose_prefill(Heads(12, 12, 64), runtime)
        choice.choose_decode(Heads(12, 12, 64), runtime)
    print(*caplog.messages, sep="\n")
    assert [", flash-attn " in message for message in caplog.messages] == [True, True]


@pytest.mark.parametrize("heads", [Heads(4, 2, 128), Heads(3, 1, 32)])
def test_the_short_kernel_matches_its_twin_at_every_position(heads, runtime):
    torch.manual_seed(0)
    device, kind, rows = runtime.device, runtime.with_wide_range().half, 300 if GPU else 2
    norms = HeadNorms.of(*(0.5 + torch.rand(2, heads.width, device=device)), heads, 1e-6)
    turns, steps = (
        rotations({}, heads.width, 16).to(device),
        torch.randn(10, rows, heads.queries + 2 * heads.kv, heads.width),
    )
    results = []
    for attend in (triton_short.attend_short, short.attend_short):
        history = torch.full((rows, 2 * heads.kv, 16, heads.width), torch.nan, dtype=kind, device=device)
        out = history.new_empty(len(steps), rows, heads.queries * heads.width)
        for position, qkv in enumerate(steps.to(device, kind).flatten(2)):
            attend(qkv, norms, turns, history, position, out[position])
        results.append(out.float().cpu())
    assert snr_db(*results) > (40 if GPU else 100)


@pytest.mark.skipif(not GPU, reason="needs a CUDA GPU")
@pytest.mark.parametrize("kv_cache", ["full", "int8", "fp8", "k8v4"])
def test_a_model_that_overflows_float16_gets_fast_back_ends_too(kv_cache):
    runtime, heads = Runtime(Tuning("cuda:0", kv_cache=kv_cache)).with_wide_range(), Heads(16, 8, 128)
    assert choice.choose_prefill(heads, runtime) is not choice.REFERENCE_PREFILL
    assert choice.choose_decode(heads, runtime) is not choice.REFERENCE_DECODE
