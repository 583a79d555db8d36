"""Phonemes to hidden states: a transformer whose feed-forward layers are convolutions."""

from torch import Tensor

from evenvox.engine.kernels.choice import Kernels
from evenvox.engine.kernels.layers import Weights
from evenvox.engine.runtime import Runtime


class EncoderLayer:
    def __init__(self, weights: Weights, kernels: Kernels) -> None:
        self.qkv, self.attended = weights.linear("qkv"), weights.linear("attended")
        self.near_keys, self.near_values = weights["near_keys"], weights["near_values"]
        self.attention_norm, self.output_norm = weights.norm("attention_norm"), weights.norm("output_norm")
        self.widen, self.narrow = weights.conv("widen"), weights.conv("narrow")
        self._attend, self._dense = kernels.attend, kernels.dense

    def __call__(self, x: Tensor, starts: Tensor, ends: Tensor, mask: Tensor) -> Tensor:
        attended = self._attend(self._dense(x, self.qkv), self.near_keys, self.near_values, starts, ends)
        x = self.attention_norm(self._dense(attended, self.attended, addend=x))
        wide = self._dense(x, self.widen, mask, relu=True)
        return self.output_norm(self._dense(wide, self.narrow, mask, addend=x))


class Encoder:
    def __init__(self, weights: Weights, runtime: Runtime) -> None:
        kernels = Kernels.of(runtime)
        self.phonemes = weights["phonemes"]
        self.layers = [EncoderLayer(layer, kernels) for layer in weights.each("layers")]
        self.prior = weights.linear("prior")
        self._dense = kernels.dense

    def __call__(self, tokens: Tensor, starts: Tensor, ends: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Hidden states, and the mean and log standard deviation of each phoneme's frames, side by side.

        `starts` and `ends` bound each token's sentence; `mask` is false in the gaps between sentences.
        """
        x = self.phonemes[tokens]
        for layer in self.layers:
            x = layer(x, starts, ends, mask)
        return x, self._dense(x, self.prior)
