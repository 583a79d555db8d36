"""Random tensors of the published shapes. They cost what the real ones do, and speak noise."""

import math

import torch
from torch import Tensor

from evenvox.engine.models.kokoro.layout import shapes

FRAMES_PER_TOKEN = 2.5
PITCH_HZ = 150.0


def seeded_tensors() -> dict[str, Tensor]:
    generator = torch.Generator().manual_seed(0)
    tensors = {
        name: torch.empty(shape).uniform_(*_bounds(name, shape), generator=generator)
        for name, shape in shapes().items()
    }
    _set_pace(tensors)
    tensors["predictor.F0_proj.bias"].fill_(PITCH_HZ)
    tensors["decoder.F0_conv.weight"] /= PITCH_HZ
    tensors["decoder.generator.conv_post.weight"] /= 10  # it gives logarithms
    return tensors


def _set_pace(tensors: dict[str, Tensor]) -> None:
    """A duration is a sum of sigmoids, and each gets an equal share of `FRAMES_PER_TOKEN`.

    They read the difference between two equal LSTM directions, so that tokens round up as often as down.
    """
    for part in ("input", "recurrent", "bias"):
        forwards, backwards = tensors[f"predictor.lstm.{part}"]
        backwards.copy_(forwards)
    weight, bias = (tensors[f"predictor.duration_proj.linear_layer.{part}"] for part in ("weight", "bias"))
    forwards, backwards = weight.chunk(2, 1)
    backwards.copy_(-forwards)
    bias.fill_(-math.log(len(bias) / FRAMES_PER_TOKEN - 1))


def _bounds(name: str, shape: tuple[int, ...]) -> tuple[float, float]:
    """No layer widens the spread of its input, so float16 stays finite."""
    if name.endswith((".bias", ".beta")):
        return -0.02, 0.02
    if len(shape) == 1 or ".alpha" in name:
        return 0.9, 1.1
    inputs = shape[-1] if name.endswith((".input", ".recurrent")) else math.prod(shape[1:])
    return -(inputs**-0.5), inputs**-0.5
