"""A kernel that a card cannot take gives way to its plain twin."""

import json
import os
import subprocess
import sys
import weakref
from collections import defaultdict
from pathlib import Path
from unittest.mock import Mock, patch

import numpy as np
import pytest
import torch
import triton

from evenvox.engine.autoregressive.weights import int4, triton_int4
from evenvox.engine.autoregressive.weights.matrices import load_matrix
from evenvox.engine.kernels import (
    triton_branches,
    triton_conv,
    triton_history,
    triton_instance_norm,
    triton_level,
    triton_matmul_conv,
    triton_team_lstm,
)
from evenvox.engine.kernels.attention import flash, triton_paged, triton_prefill
from evenvox.engine.kernels.choice import triton_kernels
from evenvox.engine.kernels.triton_relative_attention import attention_kernel
from evenvox.engine.kernels.twins import Twins
from evenvox.engine.models import open_card, prepare
from evenvox.engine.models.chattts.model import ChatTts
from evenvox.engine.processes.tuning import Tuning
from evenvox.engine.runtime import Program, Runtime
from support import kokoro, voices
from support.batches import compilations, spoken
from support.chattts_requests import request
from support.sequences import Probe
from support.signals import snr_db
from support.twins import replaced

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def test_every_kernel_fits_each_card_or_is_replaced():
    environment = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    script = Path(__file__).parents[2] / "support" / "compile_for_cards.py"
    result = subprocess.run([sys.executable, script], env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout) == {"75": [], "86": [], "89": [], "120": []}, result.stderr


def negated(x):
    return -x


def test_only_the_shapes_that_do_not_fit_are_replaced_and_one_line_says_so(caplog):
    def kernel(x):
        if x > 1:
            raise triton.OutOfResources(73728, 65536, "shared memory")
        return x

    assert list(map(Twins(kernel, negated), [2, 1, 3])) == [-2, 1, -3]
    (line,) = caplog.messages
    assert line.endswith("shared memory, Required: 73728, Hardware limit: 65536")


def test_an_error_that_triton_keeps_holds_no_tensor():
    kept = triton.OutOfResources(2, 1, "shared memory")

    def kernel(x):
        raise kept

    argument = weakref.ref(x := torch.ones(1))
    Twins(kernel, negated)(x)
    del x
    assert argument() is None


def test_a_kernel_that_fails_to_compile_is_not_compiled_again():
    kernel = Mock(side_effect=RuntimeError("PassManager::run failed"))
    assert list(map(Twins(kernel, negated), [1, 2])) == [-1, -2]
    assert kernel.call_count == 1


@pytest.mark.parametrize(("error", "argument"), [(torch.OutOfMemoryError, 1), (TypeError, None)])
def test_a_fault_that_is_not_the_kernels_replaces_nothing(error, argument):
    twins = Twins(Mock(side_effect=[error, "the kernel's"]), negated)
    with pytest.raises(error):
        twins(argument)
    assert twins(1) == "the kernel's"


@pytest.fixture
def small_card(monkeypatch):
    """Gives a runtime on which Triton finds only so much shared memory for our kernels. Below 0, none fits."""

    def limit(kernel, shared_bytes):
        def run(*args, **kwargs):
            with patch("triton.compiler.compiler.max_shared_mem", lambda _: shared_bytes):
                return type(kernel).run(kernel, *args, **kwargs)

        monkeypatch.setattr(kernel, "device_caches", defaultdict(kernel.create_binder))  # as yet unloaded
        monkeypatch.setattr(kernel, "run", run)

    def runtime(shared_bytes, spared=(), **choices):
        for kernel in (
            attention_kernel,
            triton_conv.conv_kernel,
            triton_conv.gate_kernel,
            triton_history.remember_kernel,
            triton_instance_norm.norm_kernel,
            triton_int4.int4_kernel,
            triton_level.branches_kernel,
            triton_matmul_conv.matmul_conv_kernel,
            triton_branches.layer_kernel,
            triton_team_lstm.recurrence_kernel,
            triton_paged.paged_kernel,
            triton_prefill.prefill_kernel,
        ):
            if kernel not in spared:
                limit(kernel, shared_bytes)
        return Runtime(Tuning("cuda:0", **choices))

    triton_kernels.cache_clear()
    yield runtime
    triton_kernels.cache_clear()


def in_graphs(program):
    return all(isinstance(getattr(run, "__self__", None), torch.cuda.CUDAGraph) for run in program._runs.values())


@needs_gpu
def test_piper_speaks_in_graphs_on_a_small_card(small_card):
    model, segment = voices.load(voices.MEDIUM, small_card(16 * 1024)), voices.segment(voices.MEDIUM, "Yes, at dawn.")
    assert replaced() == {"attend", "convolve", "gate", "run_level"}
    programs = [each for stage in model.stages for each in vars(stage).values() if isinstance(each, Program)]
    assert all(map(in_graphs, programs))
    before, audio = compilations(), spoken(model, segment)
    assert compilations() == before
    assert snr_db(audio, spoken(voices.load(voices.MEDIUM), segment)) >= 35


@needs_gpu
@pytest.mark.parametrize("lstm_fits", [True, False])
def test_kokoro_speaks_on_a_small_card_in_graphs_unless_its_lstm_is_replaced(small_card, lstm_fits):
    card, segment = kokoro.card(seeded=True), kokoro.segment(voices.SENTENCES[0], seeded=True, seed=5)
    model = card.load(small_card(-1, spared=[triton_team_lstm.recurrence_kernel] if lstm_fits else []))
    assert replaced() == {"attend", "convolve", "multiply", "norm", "refine", *([] if lstm_fits else ["recur"])}
    assert [in_graphs(stage._program) for stage in model.stages] == [lstm_fits] * 2 + [True]
    actual, plain = (kokoro.run_stages(each, segment) for each in (model, card.load(Runtime(Tuning()))))
    assert actual.frames.tolist() == plain.frames.tolist()
    assert kokoro.mel_distance(actual.waveform, plain.waveform) < 0.1


@needs_gpu
def test_chattts_speaks_in_graphs_on_a_small_card_without_flash_attention(small_card, monkeypatch):
    for name in ("builtin_prefill", "package_prefill", "package_decode"):
        monkeypatch.setattr(flash, name, Mock(side_effect=RuntimeError("FlashAttention only supports Ampere GPUs")))
    source = prepare("chattts", seeded=True)
    model, plain = (ChatTts(source, runtime, cache_cells=8192) for runtime in (small_card(-1), Runtime(Tuning())))
    assert replaced() == {"remember"}
    assert all(in_graphs(stage._program) for stage in model.stages)
    [(tokens, hidden)] = Probe(model.engine).run([model.engine.single(range(100, 140))], 30)
    [(_, expected)] = Probe(plain.engine).run([tokens[:-1]], 1)
    assert snr_db(hidden, expected) >= 40
    audio = spoken(model, request(open_card(source), "The ferry leaves at dawn.", 70))
    assert len(audio) == 70 * 512 - 256
    assert np.std(audio) > 0.001


@needs_gpu
def test_four_bit_weights_multiply_in_a_graph_on_a_small_card(small_card, monkeypatch):
    monkeypatch.setattr(triton_int4, "PRODUCT", Twins(triton_int4.int4_product, int4.int4_product))
    runtime, (weight, x, y) = small_card(-1, weights="int4"), torch.randn(3, 256, 256, device="cuda").half()
    matrix = load_matrix(weight, runtime)
    program = Program(runtime, runtime.lane("audio"), lambda size: y[:size].copy_(matrix(x[:size])), [16])
    y.zero_()
    program(16)
    assert triton_int4.PRODUCT.replaced
    assert in_graphs(program)
    assert snr_db(y[:16].float().cpu(), matrix.in_float32()(x[:16].float()).cpu()) > 50
