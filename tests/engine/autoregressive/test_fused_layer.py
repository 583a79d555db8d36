"""The kernels run on the GPU if there is one, and otherwise in Triton's interpreter."""

import pytest
import torch

from evenvox.engine.autoregressive.layers.fused_layer import FusedLayers
from evenvox.engine.autoregressive.layers.layer import after_last_attention, between_attentions
from evenvox.engine.autoregressive.llama import rotations
from evenvox.engine.autoregressive.weights.matrices import Fp8, Full, Int4
from support.layers import RAGGED, WHOLE, plain_nibbles, two_layers  # noqa: F401
from support.signals import snr_db

GPU = torch.cuda.is_available()
TRUE_FP8 = pytest.mark.skipif(not GPU, reason="the interpreter rounds 1.99 to 1.0 in FP8")
DEVICE = torch.device("cuda:0" if GPU else "cpu")
EARLY = GPU and torch.cuda.get_device_capability() >= (9, 0)


@pytest.mark.usefixtures("plain_nibbles")
@pytest.mark.parametrize("rows", [1, 2, 9, 100, 300] if GPU else [2])
@pytest.mark.parametrize("config", [RAGGED, WHOLE], ids=["ragged", "whole"])
@pytest.mark.parametrize(
    ("load", "least_db"),
    [(Full, 55), (Int4.of, 55 if GPU else 45), pytest.param(Fp8.of, 27, marks=TRUE_FP8)],
    ids=["full", "int4", "fp8"],
)
def test_the_fused_layers_compute_what_the_plain_ones_do(load, least_db, config, rows):
    (layer, following), fused = two_layers(config, load, DEVICE), FusedLayers(torch.float16, True, EARLY)
    x = torch.randn(rows, config["hidden_size"], device=DEVICE)
    attended = torch.randn(rows, 64 * layer.heads.queries, device=DEVICE).half()
    rotation, norm = rotations({}, 64, rows + 3)[3:].to(DEVICE), following.mlp_norm
    pairs = [
        (fused.first(layer, x, rotation), layer.before_attention(x, rotation)),
        (fused.last(layer, norm, x, attended), after_last_attention(layer, norm, x, attended)),
        *zip(
            *(each(layer, following, x, attended, rotation) for each in (fused.between, between_attentions)),
            strict=True,
        ),
    ]
    for ours, plain in pairs:
        assert (ours.shape, ours.dtype) == (plain.shape, plain.dtype)
        assert snr_db(ours.float().cpu(), plain.float().cpu()) > least_db
