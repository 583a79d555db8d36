"""ChatTTS's decoder, from hidden states to mel frames, and Vocos, from those to samples, as one chain of layers."""

import torch
from torch import Tensor
from torch.nn import functional

from evenvox.engine.kernels.layers import Weights
from evenvox.engine.models.chattts.vocoder_layers import (
    Chain,
    ConvNext,
    Convolution,
    Grains,
    Layer,
    OverlapAdd,
    layer_norm,
)
from evenvox.engine.runtime import Runtime

DECODER_DILATION = 2


class Network:
    def __init__(self, decoder: Weights, vocos: Weights, slots: int, runtime: Runtime) -> None:
        chain, backbone = Chain(slots, runtime), vocos.under("backbone")
        self._layers = [*_decoder_layers(chain, decoder), *_backbone_layers(chain, backbone)]
        self._grains = Grains(layer_norm(backbone, "final_layer_norm"), vocos.under("head.out"), runtime)
        self._overlap_add = OverlapAdd(chain)
        self.delay = chain.delay
        """The frames by which the samples trail the input."""

    def __call__(self, x: Tensor, timeline: Tensor) -> Tensor:
        """Frames [rows, 384] to 16-bit samples [rows, HOP]."""
        for layer in self._layers:
            x = layer(x, timeline)
        return self._overlap_add(self._grains.synthesize(x), timeline)


def _decoder_layers(chain: Chain, weights: Weights) -> list[Layer]:
    body = weights.under("decoder")
    # A pointwise projection, a convolution and a scale for each mel bin, none with a bias, make one convolution.
    to_mel = torch.einsum("mct,ci->mit", weights["out_conv.weight"], body["conv_out.weight"][:, :, 0])
    return [
        Convolution(chain, body["conv_in.0.weight"], body["conv_in.0.bias"], functional.gelu),
        Convolution(chain, body["conv_in.2.weight"], body["conv_in.2.bias"]),
        *(ConvNext(chain, block, block["weight"], DECODER_DILATION) for block in body.each("decoder_block")),
        Convolution(chain, to_mel * weights["coef"].view(-1, 1, 1), None),
    ]


def _backbone_layers(chain: Chain, weights: Weights) -> list[Layer]:
    return [
        Convolution(chain, weights["embed.weight"], weights["embed.bias"], layer_norm(weights, "norm").__call__),
        *(ConvNext(chain, block, block["gamma"], dilation=1) for block in weights.each("convnext")),
    ]
