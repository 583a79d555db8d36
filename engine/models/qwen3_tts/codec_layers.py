"""The codec decoder's layers, over packed pieces of streams. All are causal, so a frame's samples come at once.

On a GPU, products are float16, since bfloat16's three fewer bits would add noise to the waveform. What could
overflow or vanish in it is float32: SnakeBeta, norms, layer scales and the transformer's residual sum.
"""

from abc import ABC, abstractmethod

import torch
from torch import Tensor
from torch.nn import functional

from evenvox.engine.kernels.causal_conv import Signal, SnakeConv, with_past
from evenvox.engine.kernels.choice import Kernels
from evenvox.engine.kernels.history import History
from evenvox.engine.kernels.layers import Weights
from evenvox.engine.runtime import Runtime


class Layer(ABC):
    """One that reads the `span` earlier rows of `channels` values, which the network gives it room for."""

    past: Tensor

    def __init__(self, span: int, channels: int, runtime: Runtime) -> None:
        self.span, self.channels = span, channels
        self._kernels = Kernels.of(runtime)

    def __call__(self, signal: Signal, timeline: Tensor) -> Signal:
        # An upsampling layer's row holds several of the next layer's.
        x = signal.activated.view(len(timeline), -1, self.channels)
        y = self._forward(x, signal.raw, timeline)
        self._kernels.keep_past(x, self.past, timeline)
        return y

    @abstractmethod
    def _forward(self, x: Tensor, raw: Tensor | None, timeline: Tensor) -> Signal: ...


class Convolution(Layer):
    """With a `mix`, it is a residual unit, and the layer before it must keep its raw output."""

    def __init__(
        self, conv: SnakeConv, runtime: Runtime, mix: SnakeConv | None = None, *, keeps_raw: bool = False
    ) -> None:
        _, taps, inputs = conv.weight.shape
        super().__init__((taps - 1) * conv.dilation, inputs, runtime)
        self._conv, self._mix, self._keeps_raw = conv, mix, keeps_raw

    def _forward(self, x: Tensor, raw: Tensor | None, timeline: Tensor) -> Signal:
        residual = None if raw is None else raw.view_as(x)
        return self._kernels.snake_convolve(x, self.past, timeline, self._conv, self._mix, residual, self._keeps_raw)


class ConvNext(Layer):
    """Followed by the pointwise `then`, as a weight and a bias, if there is one."""

    def __init__(self, weights: Weights, runtime: Runtime, then: tuple[Tensor, Tensor] | None) -> None:
        channels, _, taps = (depthwise := weights["dwconv.conv.weight"]).shape
        super().__init__(taps - 1, channels, runtime)
        self._taps, self._bias = depthwise[:, 0].T.contiguous(), weights["dwconv.conv.bias"]
        self._norm, self._scale = weights.norm("norm")._replace(epsilon=1e-6), weights["gamma"]
        self._widen, self._narrow = (weights.as_type(runtime.half).linear(name) for name in ("pwconv1", "pwconv2"))
        self._then = then
        self._compiled = runtime.compile(self._block)

    def _forward(self, x: Tensor, raw: Tensor | None, timeline: Tensor) -> Signal:
        y = self._compiled(x, with_past(x, self.past, timeline))  # torch 2.11 cannot compile slices of the join
        return Signal(functional.linear(y, *self._then) if self._then else y, None)

    def _block(self, x: Tensor, rows: Tensor) -> Tensor:
        y = self._bias
        for first, tap in enumerate(self._taps):
            y = y + rows[:, first : first + x.shape[1]] * tap
        y = self._narrow(functional.gelu(self._widen(self._norm(y).to(x.dtype))))
        return (x + self._scale * y).to(x.dtype)


class TransformerLayer:
    """Takes and gives the residual sum and its normalised copy. Each norm's weight is folded into the next matrix."""

    def __init__(self, weights: Weights, history: History, turns: Tensor, epsilon: float, runtime: Runtime) -> None:
        def after(norm: str, *names: str) -> Tensor:
            stacked = torch.cat([weights[f"{name}_proj.weight"] for name in names])
            return (stacked * weights[f"{norm}_layernorm.weight"]).to(runtime.half)

        self._project = after("input", "self_attn.q", "self_attn.k", "self_attn.v")
        self._widen = after("post_attention", "mlp.gate", "mlp.up")
        self._merge = weights["self_attn.o_proj.weight"].to(runtime.half)
        self._narrow = weights["mlp.down_proj.weight"].to(runtime.half)
        self._scales = weights["self_attn_layer_scale.scale"], weights["mlp_layer_scale.scale"]
        self._history, self._turns, self._epsilon = history, turns, epsilon
        self._kernels = Kernels.of(runtime)
        self._compiled = runtime.compile(self._after_attention)

    def __call__(self, x: Tensor, normed: Tensor, timeline: Tensor) -> tuple[Tensor, Tensor]:
        projected = functional.linear(normed, self._project)
        attended = self._kernels.attend_window(projected, self._history, timeline, self._turns)
        self._kernels.remember(self._history, projected[:, attended.shape[1] :], timeline)
        return self._compiled(x, attended)

    def normed(self, x: Tensor) -> Tensor:
        return functional.rms_norm(x, x.shape[1:], eps=self._epsilon).to(self._project.dtype)

    def _after_attention(self, x: Tensor, attended: Tensor) -> tuple[Tensor, Tensor]:
        x = x + self._scales[0] * functional.linear(attended, self._merge)
        gate, up = functional.linear(self.normed(x), self._widen).chunk(2, dim=1)
        x = x + self._scales[1] * functional.linear(functional.silu(gate) * up, self._narrow)
        return x, self.normed(x)
