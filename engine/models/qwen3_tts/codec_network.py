"""The codec's decoder, from codes to samples, and every stream's state in it."""

import itertools

import torch
from torch import Tensor
from torch.nn import functional

from evenvox.engine.kernels.causal_conv import Signal, SnakeConv, causal_upsampling_weight
from evenvox.engine.kernels.history import History
from evenvox.engine.kernels.layers import Weights
from evenvox.engine.kernels.window_attention import turns_of
from evenvox.engine.models.qwen3_tts.codec_layers import ConvNext, Convolution, Layer, TransformerLayer
from evenvox.engine.models.qwen3_tts.config import CodecDecoderConfig
from evenvox.engine.models.qwen3_tts.details import CODEBOOKS, SAMPLES_PER_FRAME
from evenvox.engine.runtime import Runtime

DILATIONS = (1, 3, 9)
LEAST_USAGE = 1e-5


class Network:
    def __init__(self, config: CodecDecoderConfig, weights: Weights, slots: int, runtime: Runtime) -> None:
        self._runtime, transformer = runtime, weights.under("pre_transformer")
        self._codebooks = _codebooks(weights.under("quantizer")).to(runtime.half)
        self._books = torch.arange(CODEBOOKS, device=runtime.device)

        # Neighbouring linear maps are multiplied together, here and after the transformer.
        into, conv = transformer.linear("input_proj"), weights.conv("pre_conv.conv")
        weight = torch.einsum("om,mit->oti", into.weight, conv.weight)
        self._first = Convolution(self._snake_conv(weight, into(weights["pre_conv.conv.bias"])), runtime)

        layers, span = transformer.each("layers"), config.sliding_window - 1
        width = 2 * config.num_attention_heads * config.head_dim
        rings = torch.zeros(len(layers), slots * span + 1, width, dtype=runtime.half, device=runtime.device)
        turns = turns_of(config.sliding_window, config.head_dim, config.rope_theta).to(runtime.device)
        self._transformer = [
            TransformerLayer(layer, History(ring, span, 1, turns.new_zeros(1)), turns, config.rms_norm_eps, runtime)
            for layer, ring in zip(layers, rings, strict=True)
        ]

        stages = weights.each("upsample")
        (weight, bias), *later = (_spreading(stage.under("0.conv")) for stage in stages)
        bias = bias + weight @ transformer["output_proj.bias"]
        weight = weight @ transformer["output_proj.weight"] * transformer["norm.weight"]
        self._spread, *spreads = ((w.to(runtime.half), b.to(runtime.half)) for w, b in [(weight, bias), *later])
        self._layers: list[Layer] = [
            *(ConvNext(stage.under("1"), runtime, then) for stage, then in itertools.zip_longest(stages, spreads)),
            *self._vocoder(weights.each("decoder")),
        ]
        windows = rings[:, :-1].view(len(layers), slots, -1).transpose(0, 1)
        self.state = windows, self._give_pasts([self._first, *self._layers], slots)
        """Each is indexed by slot."""

    def __call__(self, codes: Tensor, timeline: Tensor) -> Tensor:
        """Codes [frames, CODEBOOKS] to unclamped samples [frames, SAMPLES_PER_FRAME]."""
        embedded = self._codebooks[self._books, codes].sum(1)
        x = self._first(Signal(embedded, None), timeline).activated.flatten(1).to(torch.float32, copy=True)
        normed = self._transformer[0].normed(x)
        for block in self._transformer:
            x, normed = block(x, normed, timeline)
        signal = Signal(functional.linear(normed, *self._spread), None)
        for layer in self._layers:
            signal = layer(signal, timeline)
        return signal.activated.flatten(1)

    def clear(self, slot: int) -> None:
        for part in self.state:
            part[slot].zero_()

    def copy(self, source: int, target: int) -> None:
        for part in self.state:
            part[target].copy_(part[source])

    def _give_pasts(self, layers: list[Layer], slots: int) -> Tensor:
        """Side by side in one row for each slot, so that a slot is copied at once."""
        sizes = [layer.span * layer.channels for layer in layers]
        pasts = torch.zeros(slots + 1, sum(sizes), dtype=self._runtime.half, device=self._runtime.device)
        for layer, past in zip(layers, pasts.split(sizes, dim=1), strict=True):
            layer.past = past.unflatten(1, (layer.span, layer.channels))
        return pasts

    def _vocoder(self, parts: list[Weights]) -> list[Layer]:
        """The checkpoint puts each activation before a convolution. Here it ends the one before."""
        first, *blocks, last_snake, last = parts
        runtime, snakes = self._runtime, [*(block.under("block.0") for block in blocks), last_snake]
        layers: list[Layer] = [Convolution(self._conv(first, snakes[0]), runtime)]
        for block, next_snake in zip(blocks, snakes[1:], strict=True):
            _, up, *units = block.each("block")
            stride = up["conv.weight"].shape[2] // 2
            weight = causal_upsampling_weight(up["conv.weight"], stride)
            conv = self._snake_conv(weight, up["conv.bias"], units[0].under("act1"))
            layers.append(Convolution(conv, runtime, keeps_raw=True))
            following = [*(unit.under("act1") for unit in units[1:]), next_snake]
            for unit, dilation, snake in zip(units, DILATIONS, following, strict=True):
                conv = self._conv(unit.under("conv1"), unit.under("act2"))._replace(dilation=dilation)
                mix = self._conv(unit.under("conv2"), snake)
                layers.append(Convolution(conv, runtime, mix, keeps_raw=snake is not next_snake))
        weight = _several_samples(last["conv.weight"][0].T)
        return [*layers, Convolution(self._snake_conv(weight, last["conv.bias"]), runtime)]

    def _conv(self, weights: Weights, snake: Weights) -> SnakeConv:
        return self._snake_conv(weights["conv.weight"].mT, weights["conv.bias"], snake)

    def _snake_conv(self, weight: Tensor, bias: Tensor, snake: Weights | None = None) -> SnakeConv:
        finish = functional.pad(bias[None], (0, 0, 0, 2))
        if snake:
            finish[1], finish[2] = snake["alpha"].exp(), 1 / (snake["beta"].exp() + 1e-9)
        return SnakeConv(weight.to(self._runtime.half).contiguous(), finish.repeat(1, len(weight) // len(bias)))


def codebook(sums: Tensor, usage: Tensor) -> Tensor:
    return sums / usage.clamp(min=LEAST_USAGE)[:, None]


def _codebooks(weights: Weights) -> Tensor:
    """[codebooks, codes, channels], already projected, so that a frame is the sum of a row from each."""
    return torch.stack(
        [
            codebook(layer["_codebook.embedding_sum"], layer["_codebook.cluster_usage"])
            @ group["output_proj.weight"][:, :, 0].T
            for group in (weights.under("rvq_first"), weights.under("rvq_rest"))
            for layer in group.each("vq.layers")
        ]
    )


def _spreading(transposed: Weights) -> tuple[Tensor, Tensor]:
    """A transposed convolution whose taps do not overlap, as a linear map's weight and bias."""
    stride = transposed["weight"].shape[2]
    return causal_upsampling_weight(transposed["weight"], stride).flatten(1), transposed["bias"].repeat(stride)


def _several_samples(weight: Tensor) -> Tensor:
    """One output's [taps, inputs] as two taps over rows of several samples, which reads each input only twice."""
    span = len(weight) - 1
    run = next(run for run in range(span, SAMPLES_PER_FRAME + 1) if SAMPLES_PER_FRAME % run == 0)
    phases = [functional.pad(weight, (0, 0, run - span + phase, run - 1 - phase)) for phase in range(run)]
    return torch.stack(phases).view(run, 2, -1)
