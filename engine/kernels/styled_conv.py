"""A styled norm, a Snake and a convolution, which is the step that Kokoro's generator repeats."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from torch import Tensor

from evenvox.engine.kernels import conv, instance_norm
from evenvox.engine.kernels.conv import Conv, FusedConv
from evenvox.engine.kernels.spans import Spans


@dataclass
class Rate:
    """The rows of one upsampled rate, in the terms of `Spans`."""

    spans: Spans
    run: int
    lead: int

    @cached_property
    def mask(self) -> Tensor:
        return self.spans.mask(self.run, self.lead)


class Signal(NamedTuple):
    values: Tensor
    """[rows, channels]. What lies between sentences means nothing."""
    sums: Tensor | None = None
    """What the kernel that made the values has noted for the next norm."""


StyledConv = Callable[[Signal, Tensor, Tensor, Conv, Rate, tuple[Tensor, ...], bool], Signal]


def styled_conv(
    x: Signal,
    style: Tensor,
    alpha: Tensor,
    layer: Conv,
    rate: Rate,
    addends: tuple[Tensor, ...],
    clears_gaps: bool,
    *,
    norm: Callable[..., Tensor] = instance_norm.styled_norm,
    convolve: FusedConv = conv.fused_conv,
) -> Signal:
    """`layer(styled_norm(x)) + sum(addends)`, with at most two addends. If it `clears_gaps`, they are zero."""
    return Signal(convolve(norm(x.values, style, rate.spans, alpha, rate.lead), layer, 1, rate.mask, addends))
