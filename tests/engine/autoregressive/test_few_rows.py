"""The kernels for a few rows against the plain layers: on a GPU, or else in Triton's interpreter."""

import pytest
import torch

from evenvox.engine.autoregressive import Llama
from evenvox.engine.autoregressive.layers.choice import starts_early
from evenvox.engine.autoregressive.layers.few_layers import FewLayers
from evenvox.engine.autoregressive.layers.layer import rms_norm
from evenvox.engine.autoregressive.layers.triton_few_rows import begin, normed_product
from evenvox.engine.autoregressive.weights.matrices import Full
from evenvox.engine.kernels.attention import Paged, reference
from evenvox.engine.kernels.layers import Weights
from evenvox.engine.models.common.llama_layout import llama_shapes
from evenvox.engine.processes.tuning import Tuning
from evenvox.engine.runtime import Runtime
from support.signals import snr_db

DEVICE = "cuda:0" if torch.cuda.is_available() else "cpu"


def drawn(*shape):
    return torch.randn(shape).to(DEVICE, torch.float16)


def close(actual, expected):
    return snr_db(actual.float().cpu(), expected.float().cpu()) > 50


def both_ways(kind, heads, kv_heads, width):
    torch.manual_seed(0)
    config = {"model_type": kind, "hidden_size": 256, "intermediate_size": 256, "num_hidden_layers": 1, "vocab_size": 0}
    config |= {"num_attention_heads": heads, "num_key_value_heads": kv_heads, "head_dim": width}
    tensors = {name: drawn(*shape) / 16 + (len(shape) == 1) for name, shape in llama_shapes(config).items()}
    runtime = Runtime(Tuning(DEVICE, compile=False))
    runtime.half = torch.float16
    llama = Llama(
        config | {"max_position_embeddings": 512}, Weights(tensors, runtime.device, runtime.half), 512, runtime
    )
    return llama, FewLayers(llama.layers, llama._norm, llama._rotations, starts_early(runtime))


def plain_step(llama, embeddings, cache, pages, positions):
    return llama(embeddings, positions, lambda _, queries, kv: reference.decode(queries, kv, cache, pages, positions))


def test_a_step_gives_the_plain_hidden_states_and_cache_at_any_position():
    llama, few = both_ways("llama", 4, 4, 64)
    positions = torch.tensor([0, 32, 300], dtype=torch.int32, device=DEVICE)
    pages, embeddings = torch.randperm(30).view(3, 10).to(positions), drawn(3, 256)
    cache = Paged(drawn(30, 8, 32, 64))
    expected_cache = Paged(cache.values.clone())
    expected = plain_step(llama, embeddings, expected_cache, pages, positions)
    cache.values[pages[0]] = torch.nan  # what no position has written may be anything
    assert close(few.step(embeddings, [cache], pages, positions), expected)
    written = pages[torch.arange(3), positions // 32], positions % 32
    assert close(cache.read(*written), expected_cache.read(*written))


def test_short_sequences_give_the_plain_logits_after_a_pass_of_two_positions():
    llama, few = both_ways("qwen3", 2, 1, 128)
    table, head = drawn(6, 256).float(), Full(drawn(96, 256))
    pages, cache = torch.arange(2, dtype=torch.int32, device=DEVICE)[:, None], Paged(drawn(2, 2, 16, 128))
    expected = [head(plain_step(llama, x, cache, pages, 0 * pages[:, 0] + at)) for at, x in enumerate(table.chunk(3))]
    histories = [torch.full_like(cache.values, torch.nan)]
    assert close(few.logits(table[:4], None, histories, [0, 1], head), torch.cat(expected[:2]))
    assert close(few.logits(table, 4 + pages[:, 0], histories, [2], head), expected[2])


@pytest.mark.parametrize("peak", [0.02, 200_000])
def test_a_residual_too_small_or_large_for_float16_is_normed_all_the_same(peak):
    torch.manual_seed(0)
    x, gains, weight = drawn(11, 2048).float() * peak / 4, 1 + drawn(2048) / 16, drawn(32, 2048) / 45
    actual = normed_product(begin(x, None, gains, early=False), 1e-6, weight, gated=False, early=False)
    assert close(actual, rms_norm(x, gains, 1e-6) @ weight.T)
