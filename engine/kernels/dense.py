"""Layers that must keep float32's accuracy, over packed sentences. A boolean `mask` is false in the gaps."""

from collections.abc import Callable

from torch import Tensor
from torch.nn import functional

from evenvox.engine.kernels.conv import Conv, matmul_conv
from evenvox.engine.kernels.layers import LayerNorm, Linear

Dense = Callable[..., Tensor]


def _multiply(x: Tensor, layer: Linear | Conv) -> Tensor:
    return matmul_conv(x, layer) if isinstance(layer, Conv) else layer(x)


def dense(
    x: Tensor,
    layer: Linear | Conv,
    mask: Tensor | None = None,
    addend: Tensor | None = None,
    relu: bool = False,
    multiply: Callable[[Tensor, Linear | Conv], Tensor] = _multiply,
) -> Tensor:
    """`layer(x * mask) + addend`, or its positive part. A convolution is undilated."""
    y = multiply(x if mask is None else x * mask[:, None], layer)
    y = y if addend is None else y.add_(addend)
    return y.relu_() if relu else y


Mingle = Callable[[Tensor, Tensor, Tensor, int, Tensor, LayerNorm], Tensor]


def mingle(x: Tensor, taps: Tensor, bias: Tensor, dilation: int, mask: Tensor, norm: LayerNorm) -> Tensor:
    """Each channel's own convolution with `taps` [3, channels], then the norm and a GELU."""
    before, here, after = functional.pad(x * mask[:, None], (0, 0, dilation, dilation)).unfold(0, len(x), dilation).mT
    y = bias.addcmul(before, taps[0]).addcmul_(here, taps[1]).addcmul_(after, taps[2])
    return functional.gelu(norm(y))


AddNormed = Callable[[Tensor, Tensor, LayerNorm], Tensor]


def add_normed(x: Tensor, y: Tensor, norm: LayerNorm) -> Tensor:
    return x + functional.gelu(norm(y))
