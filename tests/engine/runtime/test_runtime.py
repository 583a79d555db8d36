import subprocess
import sys

import pytest
import torch
import triton
from torch._inductor import async_compile

from evenvox.engine import metrics
from evenvox.engine.processes.tuning import Tuning
from evenvox.engine.runtime import Runtime, internals, runtime


@pytest.fixture(autouse=True)
def _own_callbacks(monkeypatch):
    """Or each test's runtime would go on counting the next one's compilations."""
    monkeypatch.setattr(torch._dynamo.callback_handler, "start_callbacks", [])
    monkeypatch.setattr(triton.knobs.compilation, "listener", None)


def compiled_blocks(phase):
    return metrics.COMPILATIONS.labels("block", phase)._value.get()


class Block:
    def __init__(self, width):
        self.scale = torch.randn(width)

    def forward(self, x):
        return x * self.scale


def test_a_block_compiles_once_for_all_sizes_and_voices_and_a_late_compilation_is_counted(monkeypatch):
    compile_for_real = torch.compile
    monkeypatch.setattr(torch, "compile", lambda block, **how: compile_for_real(block, backend="eager", **how))
    host = Runtime(Tuning())
    host.enable_compilation()
    warm, late = compiled_blocks("warmup"), compiled_blocks("serving")
    for block, rows in [(Block(4), 64), (Block(4), 7)]:
        x = torch.randn(rows, 4)
        assert torch.equal(host.compile(block.forward)(x), x * block.scale)
    host.end_warm_up()
    assert (compiled_blocks("warmup"), compiled_blocks("serving")) == (warm + 1, late)
    host.compile(Block(5).forward)(torch.randn(3, 5))
    assert compiled_blocks("serving") == late + 1


def test_the_private_names_that_we_use_still_exist(caplog):
    assert "listener" in vars(type(triton.knobs.compilation))  # setting an unknown one would pass
    internals.watch_blocks(lambda: None)
    internals.watch_kernels(lambda: None)
    internals.end_compiler_processes()
    assert not caplog.records


def test_a_block_may_have_more_variants_than_torch_allows_by_default():
    internals.allow_variants(64)
    block = torch.compile(lambda x: x + 1, backend="eager", fullgraph=True, dynamic=False)
    assert [len(block(torch.zeros(size))) for size in range(2, 12)] == list(range(2, 12))


@pytest.mark.parametrize("name", ["on_compile_start", "knobs", "shutdown_compile_workers"])
def test_a_private_call_that_only_counts_or_tidies_cannot_stop_a_start(name, monkeypatch, caplog):
    owners = {"on_compile_start": torch._dynamo.callback, "knobs": triton, "shutdown_compile_workers": async_compile}
    monkeypatch.delattr(owners[name], name)
    host = Runtime(Tuning())
    host.enable_compilation()
    monkeypatch.setattr(torch, "compile", lambda block, **_: block)
    host.compile(Block(2).forward)(torch.randn(3, 2))
    host.end_warm_up()
    assert name in caplog.text


def test_the_compiler_is_not_imported_until_a_block_runs():
    code = """if True:
        import sys
        from evenvox.engine.processes.tuning import Tuning
        from evenvox.engine.runtime import Runtime
        host = Runtime(Tuning())
        host.enable_compilation()
        host.compile(abs)
        host.end_warm_up()
        print(*sys.modules)
    """
    modules = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert modules & {"triton", "torch._dynamo", "torch._inductor"} == {"triton"}


def test_a_missing_c_compiler_is_noticed_and_logged(monkeypatch, caplog):
    monkeypatch.setenv("CC", "no-such-compiler")
    assert not runtime.has_c_compiler()
    assert "CUDA graphs run uncompiled" in caplog.text
