import torch

from evenvox.engine import metrics
from evenvox.engine.processes.tuning import Tuning
from evenvox.engine.runtime import Runtime, runtime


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


def test_a_missing_c_compiler_is_noticed_and_logged(monkeypatch, caplog):
    monkeypatch.setenv("CC", "no-such-compiler")
    assert not runtime.has_c_compiler()
    assert "CUDA graphs run uncompiled" in caplog.text
