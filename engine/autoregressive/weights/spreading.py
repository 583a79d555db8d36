"""Turns each head's values so that a large channel is spread over all of them, which four bits then hold far better.

Attention is linear in the values, so the turn and its inverse fold into the matrices on either side, and cost nothing.
"""

from collections import ChainMap
from dataclasses import replace

import torch

from evenvox.engine.kernels.layers import Weights

VALUES, OUTPUT = "self_attn.v_proj.weight", "self_attn.o_proj.weight"


def with_spread_values(layer: Weights, head_width: int) -> Weights:
    """By a Hadamard matrix, which is its own inverse. `head_width` is a power of two."""
    turn, exact = torch.ones(1, 1), layer.as_type(torch.float32)
    while len(turn) < head_width:
        turn = torch.kron(turn, torch.tensor([[1.0, 1.0], [1.0, -1.0]]))
    turn = turn.to(layer.device) / head_width**0.5
    turned = {
        layer.prefix + VALUES: (turn @ exact[VALUES].unflatten(0, (-1, head_width))).flatten(0, 1),
        layer.prefix + OUTPUT: (exact[OUTPUT].unflatten(1, (-1, head_width)) @ turn).flatten(1),
    }
    return replace(layer, tensors=ChainMap(turned, layer.tensors))  # type: ignore[arg-type]  # nothing writes to it
