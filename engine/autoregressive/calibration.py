"""Rounds a Llama's weights to four bits in one pass over text. Each matrix sees what the rounded ones give it."""

import copy
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from evenvox.engine.autoregressive.llama import Llama
from evenvox.engine.autoregressive.weights.matrices import Given, Int4, Matrix, on_device
from evenvox.engine.autoregressive.weights.rounding import calibrated
from evenvox.engine.kernels.layers import Weights
from evenvox.engine.processes.tuning import Tuning
from evenvox.engine.runtime import Runtime

PARTS = ("words", "affine", "gains", "outputs")


def calibrate(config: Mapping[str, Any], weights: Weights, embeddings: Tensor, runtime: Runtime) -> dict[str, Tensor]:
    """What `calibrated_matrices` takes, from `embeddings` [windows, tokens, width]. The device holds one matrix."""
    eager, saved = copy.copy(runtime), dict[str, Tensor]()
    eager.compiled, eager.tuning = False, Tuning(runtime.tuning.device)
    windows, length, _ = embeddings.shape
    unprefixed = Weights(weights.tensors, runtime.device)

    def attend(_: int, queries: Tensor, kv: Tensor) -> Tensor:
        queries, kv = (each.unflatten(0, (windows, length)).transpose(1, 2) for each in (queries, kv))
        keys, values = kv.chunk(2, 1)
        attended = functional.scaled_dot_product_attention(queries, keys, values, is_causal=True, enable_gqa=True)
        return attended.transpose(1, 2).flatten(0, 1)

    llama = Llama(config, weights.as_type(torch.float32), length, eager, partial(_Calibrating, unprefixed, saved))
    llama(embeddings.flatten(0, 1), torch.arange(length, device=runtime.device).repeat(windows), attend)
    return saved


def calibrated_matrices(saved: Mapping[str, Tensor], runtime: Runtime) -> Given:
    def matrix(names: Sequence[str]) -> Matrix:
        words, affine, gains, outputs = (saved[f"{names[0]}.{part}"].to(runtime.device) for part in PARTS)
        return on_device(Int4(words, affine, gains, int(outputs)), runtime)

    return matrix


class _Calibrating:
    """Multiplies once, and leaves its rounded weights in `saved`."""

    nbytes = 0

    def __init__(self, weights: Weights, saved: dict[str, Tensor], names: Sequence[str]) -> None:
        self._weights, self._saved, self._names = weights, saved, names

    def __call__(self, x: Tensor) -> Tensor:
        weight = torch.cat([self._weights[name] for name in self._names])
        matrix = Int4.packed(calibrated(weight, x))
        tensors = matrix.words, matrix.affine, matrix.gains, torch.tensor(len(weight))
        for part, tensor in zip(PARTS, tensors, strict=True):
            self._saved[f"{self._names[0]}.{part}"] = tensor.cpu()
        return matrix.in_float32()(x)
