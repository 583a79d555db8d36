"""The Triton kernel runs on the GPU if there is one, and otherwise in Triton's interpreter."""

import logging
from functools import partial

import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention

from evenvox.engine.kernels.attention import Bounds, DecodeBackend, Heads, Paged, choice, reference, triton_paged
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
@pytest.mark.parametrize("kv_cache", ["full", "int8", pytest.param("fp8", marks=NEEDS_TRUE_FP8)])
@pytest.mark.parametrize("few_programs", [0, 400])
def test_the_paged_kernel_matches_the_reference(heads, kv_cache, few_programs, monkeypatch):
    monkeypatch.setattr(triton_paged, "FEW_PROGRAMS", few_programs)
    runtime = Runtime(Tuning("cuda:0" if GPU else "cpu", kv_cache=kv_cache))
    assert choice.decode_error(heads, runtime, DecodeBackend("triton", triton_paged.decode)) < 0.002


@pytest.mark.skipif(not GPU, reason="needs a CUDA GPU")
@pytest.mark.parametrize("heads", SHAPES)
def test_a_gpu_gets_fast_back_ends(heads, runtime):
    assert choice.choose_prefill(heads, runtime) is not choice.REFERENCE_PREFILL
    assert choice.choose_decode(heads, runtime) is not choice.REFERENCE_DECODE


def test_the_references_are_causal_attention_over_each_sequence_alone():
    torch.manual_seed(0)
    queries, kv = torch.randn(40, 4, 8), torch.randn(40, 4, 8)
    keys, values = kv.transpose(0, 1).repeat_interleave(2, 0).chunk(2)
    expected = scaled_dot_product_attention(queries.transpose(0, 1), keys, values, is_causal=True).transpose(0, 1)

    starts = torch.tensor([[0, 5, 15], [0, 5, 45]], dtype=torch.int32)
    packed = torch.cat([queries[:5], queries[30:]]), torch.cat([kv[:5], kv])
    assert snr_db(reference.prefill(*packed, Bounds(*starts, 10, 40)), torch.cat([expected[:5], expected[30:]])) > 100

    cache, pages = Paged(torch.full((5, 4, 16, 8), torch.nan)), torch.tensor([[4, 1, 3]])
    steps = [reference.decode(queries[[at]], kv[[at]], cache, pages, torch.tensor([at])) for at in range(40)]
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
        assert choice.first_correct("Decode", candidates, choice.REFERENCE_DECODE, trial).name == "sound"
    assert [record.levelname for record in caplog.records] == ["WARNING", "WARNING", "INFO"]
    assert caplog.messages[-1] == "Decode attention: sound"
