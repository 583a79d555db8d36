"""Phonemes to hidden states: a transformer whose feed-forward layers are convolutions."""

import torch
from torch import Tensor

from evenvox.engine.kernels.choice import Kernels
from evenvox.engine.kernels.conv import shifted
from evenvox.engine.kernels.layers import Linear, Weights
from evenvox.engine.runtime import Runtime


class EncoderLayer:
    def __init__(self, weights: Weights, runtime: Runtime) -> None:
        self.qkv = weights.linear("qkv")
        self.near_keys, self.near_values = weights["near_keys"], weights["near_values"]
        self.attended = weights.linear("attended")
        self.attention_norm, self.output_norm = weights.norm("attention_norm"), weights.norm("output_norm")
        # In float32, plain matrix products beat convolution libraries. The taps are shifted on the narrow side.
        widen = weights.conv("widen")
        self.widen = Linear(widen.weight.flatten(1), widen.bias)
        self.narrow = Linear(weights["narrow.weight"], None)  # [taps * outputs, inputs]
        self.narrow_bias = weights["narrow.bias"]
        self.feed_forward = runtime.compile(self._feed_forward)

    def _feed_forward(self, x: Tensor, attended: Tensor, mask: Tensor) -> Tensor:
        x = self.attention_norm(x + self.attended(attended)) * mask
        wide = self.widen(torch.cat([shifted(x, -1), x, shifted(x, 1)], 1)).relu_()
        before, here, after = (self.narrow(wide) * mask).chunk(3, 1)
        return self.output_norm(x + shifted(before, -1) + here + shifted(after, 1) + self.narrow_bias)


class Encoder:
    def __init__(self, weights: Weights, runtime: Runtime) -> None:
        self.phonemes = weights["phonemes"]
        self.layers = [EncoderLayer(layer, runtime) for layer in weights.each("layers")]
        self.prior = weights.linear("prior")
        """Hidden states to the mean and log standard deviation of each phoneme's frames, side by side."""
        self._attend = Kernels.of(runtime).attend

    def __call__(self, tokens: Tensor, starts: Tensor, ends: Tensor, mask: Tensor) -> Tensor:
        """`starts` and `ends` bound each token's sentence; `mask` [tokens, 1] is zero in the gaps between sentences."""
        x = self.phonemes[tokens]
        for layer in self.layers:
            attended = self._attend(layer.qkv(x), layer.near_keys, layer.near_values, starts, ends)
            x = layer.feed_forward(x, attended, mask)
        return x
