"""Features and the source's spectrum to the spectrum of speech: iSTFTNet (Kaneko et al., 2022), with styled norms."""

import torch
from torch import Tensor
from torch.nn import functional

from evenvox.engine.kernels.branches import Branches, Layer
from evenvox.engine.kernels.choice import Kernels
from evenvox.engine.kernels.conv import Conv, upsampling_weight
from evenvox.engine.kernels.layers import Weights, aligned
from evenvox.engine.models.kokoro.fourier import LEAD
from evenvox.engine.models.kokoro.layers import StyleBank, Styling
from evenvox.engine.models.kokoro.layout import BRANCH_TAPS, DILATIONS

SLOPES = 0.1, 0.1, 0.01  # before each upsampling, and the last convolution
BRANCHES = len(BRANCH_TAPS)


def _layers(branches: list[Weights], bank: StyleBank) -> list[Layer]:
    def layer(name: str, dilation: int) -> Layer:
        columns = [bank.add(branch.under(f"adain{name}")) for branch in branches]
        alphas = torch.stack([branch.as_type(torch.float32)[f"alpha{name}"].flatten() for branch in branches])
        weights, biases = ([branch[f"convs{name}.{part}"] for branch in branches] for part in ("weight", "bias"))
        return Layer.of(slice(columns[0].start, columns[-1].stop), alphas, weights, torch.stack(biases), dilation)

    return [
        layer(*each) for unit, dilation in enumerate(DILATIONS) for each in ((f"1.{unit}", dilation), (f"2.{unit}", 1))
    ]


class Level:
    """Upsamples, adds the source, and returns the sum of its branches. The next weights make that their mean."""

    def __init__(self, weights: Weights, level: int, bank: StyleBank, kernels: Kernels) -> None:
        transposed = weights[f"ups.{level}.weight"] / (BRANCHES if level else 1)
        self._stride = transposed.shape[2] // 2
        bias = weights[f"ups.{level}.bias"].repeat(self._stride)
        self._upsample = Conv(upsampling_weight(transposed, self._stride), bias)
        self._source = Conv(aligned(weights[f"noise_convs.{level}.weight"]), weights[f"noise_convs.{level}.bias"])
        source = _layers([weights.under(f"noise_res.{level}")], bank)
        parallel = _layers(weights.each("resblocks")[level * BRANCHES : (level + 1) * BRANCHES], bank)
        self._branches, self._kernels = Branches(source, parallel, LEAD if level else 0, SLOPES[level + 1]), kernels

    def __call__(self, x: Tensor, spectra: Tensor, styling: Styling, mask: Tensor) -> Tensor:
        spans, kernels = styling.spans, self._kernels
        x = kernels.convolve(x, self._upsample, 1, mask, ()).view(len(x) * self._stride, -1)
        if self._branches.lead:  # the row for the extra window is a reflection
            firsts = spans.starts * (len(x) // len(spans.owners))
            x[firsts - 1] = x[firsts + 1]
            source = kernels.multiply(spectra, self._source)
        else:
            stride = len(spectra) // len(x)
            source = kernels.multiply(spectra, self._source, stride, before=stride // 2 + LEAD)
        return kernels.refine(x, source, self._branches, styling.styles, spans)


class Generator:
    def __init__(self, weights: Weights, bank: StyleBank, kernels: Kernels) -> None:
        self._levels = [Level(weights, level, bank, kernels) for level in range(2)]
        self._leave = Conv(aligned(weights["conv_post.weight"] / BRANCHES, 0), aligned(weights["conv_post.bias"]))
        self._conv = kernels.convolve

    def __call__(self, x: Tensor, spectra: Tensor, styling: Styling, mask: Tensor) -> Tensor:
        """`x` has two rows a frame, and is zero outside sentences. `spectra`, `mask` and the result have one a hop."""
        x, frame_mask = functional.leaky_relu(x, SLOPES[0]), styling.spans.mask()
        for level in self._levels:
            x = level(x, spectra, styling, frame_mask)
        return self._conv(x, self._leave, 1, mask, ())
