"""The DVAE's encoder: audio to the codes that ChatTTS generates. It runs once for each recording, on the CPU."""

from collections.abc import Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from evenvox.engine.kernels.layers import Weights
from evenvox.engine.models.chattts.details import SAMPLES_PER_CODE
from evenvox.engine.models.chattts.layout import FFT_SIZE

LEVELS = 5
ROUNDS = 2


@torch.inference_mode()
def encode(samples: NDArray[np.float32], tensors: Mapping[str, Tensor]) -> NDArray[np.int16]:
    """[samples] at the model's rate to [codes, CODEBOOKS]."""
    weights = Weights(tensors, torch.device("cpu"))
    x = _log_mel(torch.from_numpy(samples), weights.under("preprocessor_mel.mel_spec")) / weights["coef"].flatten()
    x = functional.gelu(_conv(x, weights.under("downsample_conv.0"), padding=1))
    x = functional.gelu(_conv(x, weights.under("downsample_conv.2"), padding=1, stride=2))
    x = functional.gelu(_conv(x, weights.under("encoder.conv_in.0"), padding=1))
    x = _conv(x, weights.under("encoder.conv_in.2"), padding=1)
    for block in weights.each("encoder.decoder_block"):
        x = x + _convnext(x, block)
    x = functional.linear(x, weights["encoder.conv_out.weight"].squeeze(2))
    groups = weights.each("vq_layer.quantizer.rvqs")
    parts = zip(groups, x.chunk(len(groups), dim=1), strict=True)
    return torch.cat([_quantize(group.linear("project_in")(part)) for group, part in parts], dim=1).short().numpy()


def _log_mel(samples: Tensor, weights: Weights) -> Tensor:
    """[frames, bins], two frames to a code. The checkpoint carries the window and the filters."""
    window = weights["spectrogram.window"]
    spectrum = torch.stft(samples, FFT_SIZE, SAMPLES_PER_CODE // 2, window=window, return_complex=True)
    return (spectrum.abs().T @ weights["mel_scale.fb"]).clamp(min=1e-5).log()


def _conv(x: Tensor, weights: Weights, padding: int, stride: int = 1, dilation: int = 1, groups: int = 1) -> Tensor:
    """Over [frames, channels]."""
    return functional.conv1d(x.T, weights["weight"], weights["bias"], stride, padding, dilation, groups).T


def _convnext(x: Tensor, block: Weights) -> Tensor:
    x = _conv(x, block.under("dwconv"), padding=6, dilation=2, groups=x.shape[1])
    x = functional.layer_norm(x, x.shape[1:], block["norm.weight"], block["norm.bias"], eps=1e-6)
    return block.linear("pwconv2")(functional.gelu(block.linear("pwconv1")(x))) * block["weight"]


def _quantize(x: Tensor) -> Tensor:
    """Residual finite scalar quantisation (Mentzer et al., 2023): [codes, digits] to [codes, ROUNDS].

    Each round takes every value to one of LEVELS steps from -1 to 1, and leaves its error, magnified, to the next.
    The weights were trained in 2024 with vector-quantize-pytorch, which then bounded the first round's input twice.
    """
    half = LEVELS // 2
    reach = half * 1.001
    residual = torch.tanh(x) * reach
    place_values = LEVELS ** torch.arange(x.shape[1])
    codes = []
    for _ in range(ROUNDS):
        steps = torch.round(torch.tanh(residual) * reach)
        codes.append(((steps + half) * place_values).sum(dim=1))
        residual = (residual - steps / half) * (LEVELS - 1)
    return torch.stack(codes, dim=1)
