"""Latents to a waveform: HiFi-GAN's generator (Kong et al., 2020)."""

import math

import torch
from torch import Tensor

from evenvox.engine.kernels.choice import Kernels
from evenvox.engine.kernels.conv import Conv
from evenvox.engine.kernels.layers import Weights
from evenvox.engine.models.piper.config import Upsampling
from evenvox.engine.runtime import Runtime

SLOPE = 0.1
LAST_SLOPE = 0.01
BLOCK_FRAMES = 96  # whose samples stay in a CPU's cache from one layer to the next


class Level:
    def __init__(self, weights: Weights, config: Upsampling) -> None:
        self.stride = config.stride
        self.upsample = weights.conv("upsample")
        self.branches = [
            [
                [weights.conv(f"branches.{branch}.{unit}.{index}", dilation) for index, dilation in enumerate(convs)]
                for unit, convs in enumerate(units)
            ]
            for branch, units in enumerate(config.branches)
        ]

    def reaches(self) -> list[list[int]]:
        """How far each branch's convolutions look, in this level's samples."""
        return [[each.reach for unit in units for each in unit] for units in self.branches]


class Decoder:
    def __init__(self, weights: Weights, upsamplings: list[Upsampling], runtime: Runtime) -> None:
        self.enter, self.leave = weights.conv("enter"), weights.conv("leave")
        self.speakers = weights["speakers"]
        self.levels = [Level(*level) for level in zip(weights.each("levels"), upsamplings, strict=True)]
        self._conv = Kernels.of(runtime).convolve
        self._late_context = math.ceil(self._context_of(self.levels[1:]) / self.levels[0].stride)

    @property
    def context(self) -> int:
        """The frames on each side that a frame's samples depend on."""
        return self._context_of(self.levels) + self.enter.reach

    @property
    def reach(self) -> int:
        """The most frames that one layer looks across, and so the gap that keeps packed sentences apart."""
        frames, samples_per_frame = self.enter.reach, 1
        for level in self.levels:
            samples_per_frame *= level.stride
            frames = max(frames, math.ceil(max(map(max, level.reaches())) / samples_per_frame))
        return frames

    def __call__(self, latents: Tensor, speakers: Tensor, mask: Tensor) -> Tensor:
        """[frames, samples per frame] in -1 to 1. `mask` [frames] is false, and `latents` zero, outside sentences."""
        return self._finish(self._begin(latents, speakers, mask), mask)

    def only(self, wanted: Tensor, latents: Tensor, speakers: Tensor, mask: Tensor) -> Tensor:
        """The same for the `wanted` frames alone, which ascend. Its shapes vary, so a CUDA graph cannot hold it.

        The first level needs most of the context and the later ones do most of the work, so they skip the rest.
        """
        x = self._begin(latents, speakers, mask).view(len(mask), self.levels[0].stride, -1)
        around = torch.arange(-self._late_context, self._late_context + 1)
        parts = []
        for block in wanted.chunk(math.ceil(len(wanted) / BLOCK_FRAMES)):
            needed = (block[:, None] + around).clamp(0, len(mask) - 1).unique()
            parts.append(self._finish(x[needed].flatten(0, 1), mask[needed])[torch.searchsorted(needed, block)])
        return torch.cat(parts)

    def _context_of(self, last_levels: list[Level]) -> int:
        """In the positions that enter the first of them."""
        reach = self.leave.reach
        for level in reversed(last_levels):
            reach = math.ceil((reach + max(map(sum, level.reaches())) + level.stride // 2) / level.stride)
        return reach

    def _begin(self, latents: Tensor, speakers: Tensor, mask: Tensor) -> Tensor:
        return self._level(self._conv(latents, self.enter, 1, mask, (self.speakers[speakers],)), self.levels[0], mask)

    def _finish(self, x: Tensor, mask: Tensor) -> Tensor:
        for level in self.levels[1:]:
            x = self._level(x, level, mask)
        return torch.tanh(self._conv(x, self.leave, LAST_SLOPE, mask, ()).view(len(mask), -1).float())

    def _level(self, x: Tensor, level: Level, mask: Tensor) -> Tensor:
        x = self._conv(x, level.upsample, SLOPE, mask, ()).view(len(x) * level.stride, -1)
        earlier_branches: tuple[Tensor, ...] = ()
        for *units, last_unit in level.branches:
            y = x
            for unit in units:
                y = self._residual(y, unit, mask, ())
            earlier_branches = (self._residual(y, last_unit, mask, earlier_branches),)
        return earlier_branches[0]

    def _residual(self, x: Tensor, unit: list[Conv], mask: Tensor, addends: tuple[Tensor, ...]) -> Tensor:
        y = x
        for inner in unit[:-1]:
            y = self._conv(y, inner, SLOPE, mask, ())
        return self._conv(y, unit[-1], SLOPE, mask, (x, *addends))
