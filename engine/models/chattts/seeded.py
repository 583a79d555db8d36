"""Random tensors of the published shapes. They cost what the real ones do, and speak noise."""

import math
import zlib

import torch
from torch import Tensor

from evenvox.engine.models.chattts.layout import Part, shapes


def seeded_part(part: Part) -> dict[str, Tensor]:
    generator = torch.Generator().manual_seed(zlib.crc32(part.encode()))
    return {name: _tensor(name, shape, generator) for name, shape in shapes(part).items()}


def _tensor(name: str, shape: tuple[int, ...], generator: torch.Generator) -> Tensor:
    """Every layer keeps the spread of its input, so logits have a spread of 1 and float16 stays finite."""

    def uniform(low: float, high: float) -> Tensor:
        return torch.empty(shape).uniform_(low, high, generator=generator)

    if name.endswith(".window"):
        return torch.hann_window(shape[0])
    if name.endswith(".fb"):
        return uniform(0, 2 / shape[0])
    if name.endswith(".bias"):
        return uniform(-0.02, 0.02)
    if name.endswith(("norm.weight", ".original0", "coef")):
        return uniform(0.9, 1.1)
    if len(shape) == 1:  # the scale of a residual branch
        return uniform(0.1, 0.3)
    bound = math.sqrt(3 / math.prod(shape[1:]))
    return uniform(-bound, bound)
