"""One level of HiFi-GAN's generator (Kong et al., 2020): an upsampling, and the sum of a few residual branches."""

from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor
from torch.nn import functional

from evenvox.engine.kernels.conv import Conv, FusedConv, fused_conv

SLOPE = 0.1


class Level(NamedTuple):
    stride: int
    upsample: Conv
    """From `upsampling_weight`."""
    branches: list[list[list[Conv]]]
    """Each is a series of units, which add their input to what one or two convolutions make of it."""

    def reaches(self) -> list[list[int]]:
        """How far each branch's convolutions look, in this level's samples."""
        return [[each.reach for unit in units for each in unit] for units in self.branches]


RunLevel = Callable[[Tensor, Level, float, Tensor], Tensor]


def run_level(x: Tensor, level: Level, slope: float, mask: Tensor, convolve: FusedConv = fused_conv) -> Tensor:
    """`x` has been through its leaky ReLU, and the result goes through one of `slope`. `mask` is `fused_conv`'s."""
    x = convolve(x, level.upsample, 1, mask, ()).view(len(x) * level.stride, -1)
    activated = functional.leaky_relu(x, SLOPE)
    earlier_branches: tuple[Tensor, ...] = ()
    for units in level.branches:
        residual, y, own_slope = x, activated, 1.0
        for unit in units:
            for inner in unit[:-1]:
                y, own_slope = convolve(y, inner, own_slope, mask, ()), SLOPE
            addends = (residual, *earlier_branches) if unit is units[-1] else (residual,)
            residual = y = convolve(y, unit[-1], own_slope, mask, addends)
            own_slope = SLOPE
        earlier_branches = (y,)
    return functional.leaky_relu_(earlier_branches[0], slope)
