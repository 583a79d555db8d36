"""Small Llama layers for the kernels' tests."""

import pytest
import torch
import triton
import triton.language as tl

from evenvox.engine.autoregressive.layers.layer import Layer
from evenvox.engine.autoregressive.weights import triton_int4
from evenvox.engine.kernels.attention import Heads
from evenvox.engine.kernels.layers import Weights
from evenvox.engine.models.common.llama_layout import llama_heads, llama_shapes

SMALL = {"num_hidden_layers": 2, "vocab_size": 4, "num_key_value_heads": 1, "head_dim": 64}
RAGGED = SMALL | {"hidden_size": 144, "intermediate_size": 208, "num_attention_heads": 3, "model_type": "qwen3"}
WHOLE = SMALL | {"hidden_size": 256, "intermediate_size": 384, "num_attention_heads": 2}


def random_tensors(config):
    torch.manual_seed(0)
    return {
        name: (0.5 + torch.rand(shape[-1])) * (torch.randn(shape) / shape[1] ** 0.5 if shape[1:] else 1)
        for name, shape in llama_shapes(config).items()
    }


def two_layers(config, load, device):
    layers = Weights(random_tensors(config), torch.device(device), torch.float16).each("layers")
    return [Layer(layer, Heads(*llama_heads(config)), 1e-6, load) for layer in layers]


@triton.jit
def sixteen_plus_nibble(words, INDEX: tl.constexpr):
    return (16 + ((words >> (4 * INDEX)) & 15)).to(tl.float16)


@pytest.fixture
def plain_nibbles(monkeypatch):
    if not torch.cuda.is_available():  # the interpreter runs no assembly
        monkeypatch.setattr(triton_int4, "sixteen_plus_nibble", sixteen_plus_nibble)
