"""Latents to a waveform: HiFi-GAN's generator (Kong et al., 2020)."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional

from evenvox.engine.kernels.choice import Kernels
from evenvox.engine.kernels.layers import Weights
from evenvox.engine.kernels.level import SLOPE, Level
from evenvox.engine.models.piper.config import Upsampling
from evenvox.engine.runtime import Runtime

LAST_SLOPE = 0.01
# A block's samples stay in a CPU's cache from one layer to the next. There are few sizes, since oneDNN takes half a
# millisecond to prepare each layer for a new one.
BLOCK_FRAMES = (48, 16, 8)


def _level_of(weights: Weights, config: Upsampling) -> Level:
    branches = [
        [
            [weights.conv(f"branches.{branch}.{unit}.{index}", dilation) for index, dilation in enumerate(convs)]
            for unit, convs in enumerate(units)
        ]
        for branch, units in enumerate(config.branches)
    ]
    return Level(config.stride, weights.conv("upsample"), branches)


def _blocks(start: int, end: int) -> Iterator[slice]:
    """The last may pass the end."""
    while start < end:
        size = next(size for size in BLOCK_FRAMES if size < end - start + BLOCK_FRAMES[-1])
        yield slice(start, start := start + size)


class Decoder:
    def __init__(self, weights: Weights, upsamplings: list[Upsampling], runtime: Runtime) -> None:
        self.enter, self.leave = weights.conv("enter"), weights.conv("leave")
        self.speakers = weights["speakers"]
        self.levels = [_level_of(*level) for level in zip(weights.each("levels"), upsamplings, strict=True)]
        kernels, self._at_once, self._pair = Kernels.of(runtime), runtime.profile.fixed_shapes, runtime.pair
        self._conv, self._run_level, self._to_pcm = kernels.convolve, kernels.run_level, kernels.convolve_to_pcm
        self.begun_width = len(self.levels[0].upsample.weight)
        self.late_context = math.ceil(self._context_of(self.levels[1:]) / self.levels[0].stride)
        """The frames on each side that `finish` depends on."""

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

    def begin(self, latents: Tensor, speakers: Tensor, mask: Tensor) -> Tensor:
        """The first level, [frames, begun_width]. `mask` [frames] is false, and `latents` zero, outside sentences."""
        x = self._conv(latents, self.enter, 1, mask, (self.speakers[speakers],))
        return self._run_level(functional.leaky_relu_(x, SLOPE), self.levels[0], SLOPE, mask).view(len(mask), -1)

    def finish(self, begun: Tensor, gains: Tensor, mask: Tensor, pcm: Tensor) -> None:
        """The later levels, which do most of the work but need little context. Fills `pcm` [frames, samples].

        The first and the last `late_context` frames are only context.
        """
        if self._at_once:
            self._finish(begun, gains, mask, pcm)
            return
        context = self.late_context

        def finish_block(heard: slice) -> None:
            frames = torch.arange(heard.start - context, heard.stop + context).clamp(max=len(mask) - 1)
            self._finish(begun[frames], gains[frames], mask[frames], block := pcm[frames])
            pcm[heard] = block[context:][: len(pcm[heard])]

        self._pair.each(finish_block, list(_blocks(context, len(mask) - context)))

    def _context_of(self, last_levels: list[Level]) -> int:
        """In the positions that enter the first of them."""
        reach = self.leave.reach
        for level in reversed(last_levels):
            reach = math.ceil((reach + max(map(sum, level.reaches())) + level.stride // 2) / level.stride)
        return reach

    def _finish(self, begun: Tensor, gains: Tensor, mask: Tensor, pcm: Tensor) -> None:
        x = begun.view(len(mask) * self.levels[0].stride, -1)
        for level in self.levels[1:]:
            x = self._run_level(x, level, LAST_SLOPE if level is self.levels[-1] else SLOPE, mask)
        self._to_pcm(x, self.leave, gains, pcm)
