"""The engine with all of its kernels at once: on a GPU, or else in Triton's interpreter."""

import pytest
import torch

from evenvox.engine.autoregressive import Embedding, Engine, LinearHead, Llama
from evenvox.engine.autoregressive.stages import decode_stage
from evenvox.engine.kernels.layers import Weights
from evenvox.engine.processes.tuning import Tuning
from evenvox.engine.runtime import Runtime
from support.layers import WHOLE, random_tensors
from support.sequences import Probe
from support.signals import snr_db

GPU = torch.cuda.is_available()
CONFIG = WHOLE | {"intermediate_size": 256, "head_dim": 128, "max_position_embeddings": 64}


def probe(runtime):
    weights, table = Weights(random_tensors(CONFIG), runtime.device, runtime.half), torch.randn(626, 256)
    llama, head = Llama(CONFIG, weights, 64, runtime), LinearHead("decode", table[None] / 16, (0,), most_rows=8)
    assert (llama.for_few is not None) == (runtime.compiled and torch.cuda.get_device_capability() >= (8, 0))
    return Probe(Engine(llama, Embedding(table, runtime), [head], runtime, cache_cells=256))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # a prefill's padding may hold anything
@pytest.mark.parametrize("few_rows", [32, 0], ids=["a few rows", "many rows"])
def test_prefill_and_steps_give_the_plain_hidden_states_and_no_kernel_gives_way(few_rows, monkeypatch, caplog):
    runtime = Runtime(Tuning("cuda:0" if GPU else "cpu", warm_up=False))
    if not GPU:
        runtime.compiled, runtime.half = True, torch.float16
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: (8, 0))
    monkeypatch.setattr(decode_stage, "FEW_ROWS", few_rows)
    tuned, plain = probe(runtime), probe(Runtime(Tuning(warm_up=False)))
    generated = tuned.run([tuned.engine.single(range(length)) for length in (32, 3)], 2)
    forced = plain.run([tokens[:-1] for tokens, _ in generated], 1)
    for (_, hidden), (_, expected) in zip(generated, forced, strict=True):
        assert snr_db(hidden, expected) > 50
    assert not [record for record in caplog.records if record.levelname == "WARNING"]
