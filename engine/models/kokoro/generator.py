"""Features and the source's spectrum to the spectrum of speech: iSTFTNet (Kaneko et al., 2022), with styled norms."""

import torch
from torch import Tensor

from evenvox.engine.kernels.choice import Kernels
from evenvox.engine.kernels.conv import Conv, upsampling_weight
from evenvox.engine.kernels.layers import Weights
from evenvox.engine.kernels.styled_conv import Rate, Signal
from evenvox.engine.models.kokoro.fourier import LEAD
from evenvox.engine.models.kokoro.layers import StyleBank, Styling, aligned
from evenvox.engine.models.kokoro.layout import BRANCH_TAPS, DILATIONS

SLOPE = 0.1
LAST_SLOPE = 0.01
BRANCHES = len(BRANCH_TAPS)


class Branch:
    """Residual units of two convolutions, each after a norm and a Snake."""

    def __init__(self, weights: Weights, bank: StyleBank, kernels: Kernels) -> None:
        def layer(name: str, dilation: int) -> tuple[slice, Tensor, Conv]:
            alpha = weights.as_type(torch.float32)[f"alpha{name}"].flatten()
            return bank.add(weights.under(f"adain{name}")), alpha, weights.conv(f"convs{name}", dilation)

        self._units = [(layer(f"1.{unit}", dilation), layer(f"2.{unit}", 1)) for unit, dilation in enumerate(DILATIONS)]
        self._convolve = kernels.styled_convolve

    def __call__(self, x: Signal, styles: Tensor, rate: Rate, addends: tuple[Tensor, ...], clears_gaps: bool) -> Signal:
        for number, (first, second) in enumerate(self._units, 1):
            columns, alpha, conv = first
            y = self._convolve(x, styles[:, columns], alpha, conv, rate, (), False)
            (columns, alpha, conv), is_last = second, number == len(self._units)
            sums = (x.values, *addends) if is_last else (x.values,)
            x = self._convolve(y, styles[:, columns], alpha, conv, rate, sums, is_last and clears_gaps)
        return x


class Level:
    """Upsamples, adds the source, and returns the sum of its branches. The next weights make that their mean."""

    def __init__(self, weights: Weights, level: int, bank: StyleBank, kernels: Kernels) -> None:
        transposed = weights[f"ups.{level}.weight"] / (BRANCHES if level else 1)
        self._stride, self._lead = transposed.shape[2] // 2, LEAD if level else 0
        bias = weights[f"ups.{level}.bias"].repeat(self._stride)
        self._upsample = Conv(upsampling_weight(transposed, self._stride), bias)
        self._source = Conv(aligned(weights[f"noise_convs.{level}.weight"]), weights[f"noise_convs.{level}.bias"])
        branches = weights.each("resblocks")[level * BRANCHES : (level + 1) * BRANCHES]
        self._source_branch, *self._branches = (
            Branch(branch, bank, kernels) for branch in (weights.under(f"noise_res.{level}"), *branches)
        )
        self._conv, self._multiply = kernels.convolve, kernels.multiply

    def __call__(self, x: Tensor, spectra: Tensor, styling: Styling) -> Tensor:
        x = self._conv(x, self._upsample, SLOPE, styling.spans.mask(), ()).view(len(x) * self._stride, -1)
        run = len(x) // len(styling.spans.owners)
        if self._lead:  # the row for the extra window is a reflection
            firsts = styling.spans.starts * run
            x[firsts - 1] = x[firsts + 1]
            source = self._multiply(spectra, self._source)
        else:
            stride = len(spectra) // len(x)
            source = self._multiply(spectra, self._source, stride, before=stride // 2 + LEAD)
        rate = Rate(styling.spans, run, self._lead)
        excited = self._source_branch(Signal(source), styling.styles, rate, (x,), False)
        earlier: tuple[Tensor, ...] = ()
        for branch in self._branches:
            earlier = (branch(excited, styling.styles, rate, earlier, branch is self._branches[-1]).values,)
        return earlier[0]


class Generator:
    def __init__(self, weights: Weights, bank: StyleBank, kernels: Kernels) -> None:
        self._levels = [Level(weights, level, bank, kernels) for level in range(2)]
        self._leave = Conv(aligned(weights["conv_post.weight"] / BRANCHES, 0), aligned(weights["conv_post.bias"]))
        self._conv = kernels.convolve

    def __call__(self, x: Tensor, spectra: Tensor, styling: Styling, mask: Tensor) -> Tensor:
        """`x` has two rows a frame, and is zero outside sentences. `spectra`, `mask` and the result have one a hop."""
        for level in self._levels:
            x = level(x, spectra, styling)
        return self._conv(x, self._leave, LAST_SLOPE, mask, ())
