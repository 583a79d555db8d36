"""ECAPA-TDNN (Desplanques et al., 2020): a recording to a speaker's vector. It runs once for each, on the CPU."""

import math
from collections.abc import Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from evenvox.engine.kernels.layers import Weights
from evenvox.engine.models.qwen3_tts.config import Config
from evenvox.engine.models.qwen3_tts.details import SAMPLE_RATE

FFT_SIZE, HOP = 1024, 256


@torch.inference_mode()
def speaker_vector(samples: NDArray[np.float32], config: Config, tensors: Mapping[str, Tensor]) -> NDArray[np.float32]:
    """[samples] at the model's rate, a tenth of a second at least, to a vector of the talker's width."""
    weights = Weights(tensors, torch.device("cpu")).under("speaker_encoder")
    (first, *blocks), dilations = weights.each("blocks"), config.speaker_encoder.enc_dilations
    x = _delay_layer(_log_mel(torch.tensor(samples), config.speaker_encoder.mel_dim), first, dilations[0])
    outputs = []
    for block, dilation in zip(blocks, dilations[1:-1], strict=True):
        outputs.append(x := x + _res2net(x, block, dilation))
    x = _delay_layer(torch.cat(outputs), weights.under("mfa"), dilations[-1])

    overall = _statistics(x, x.new_tensor(1 / x.shape[1])).expand(-1, x.shape[1])
    scores = _conv(_delay_layer(torch.cat([x, overall]), weights.under("asp.tdnn")).tanh(), weights.under("asp.conv"))
    return _conv(_statistics(x, scores.softmax(1)), weights.under("fc")).flatten().numpy()


def _log_mel(samples: Tensor, mels: int) -> Tensor:
    """[mels, frames]"""
    padded = functional.pad(samples[None], [(FFT_SIZE - HOP) // 2] * 2, "reflect")[0]
    spectrum = torch.stft(padded, FFT_SIZE, HOP, window=torch.hann_window(FFT_SIZE), center=False, return_complex=True)
    return (_slaney_filters(mels) @ (spectrum.abs().square() + 1e-9).sqrt()).clamp(min=1e-5).log()


def _slaney_filters(mels: int) -> Tensor:
    """Triangles of equal area, on a scale that is linear up to 15 mels at 1 kHz and then takes 27 to grow by 6.4."""
    scale = torch.linspace(0, 15 + 27 * math.log(SAMPLE_RATE / 2000, 6.4), mels + 2, dtype=torch.float64)
    corners = 1000 * torch.where(scale < 15, scale / 15, 6.4 ** ((scale - 15) / 27))[:, None]
    low, peak, high = corners[:-2], corners[1:-1], corners[2:]
    hertz = torch.arange(FFT_SIZE // 2 + 1) * SAMPLE_RATE / FFT_SIZE
    triangles = torch.minimum((hertz - low) / (peak - low), (high - hertz) / (high - peak)).clamp(min=0)
    return (triangles * 2 / (high - low)).float()


def _conv(x: Tensor, weights: Weights, dilation: int = 1) -> Tensor:
    """Over [channels, frames], reflected at both ends."""
    weight = weights["weight"]
    padded = functional.pad(x, [weight.shape[2] // 2 * dilation] * 2, "reflect")
    return functional.conv1d(padded, weight, weights["bias"], dilation=dilation)


def _delay_layer(x: Tensor, weights: Weights, dilation: int = 1) -> Tensor:
    return _conv(x, weights.under("conv"), dilation).relu()


def _res2net(x: Tensor, weights: Weights, dilation: int) -> Tensor:
    """Each group of channels after the second also hears the one before it. The result is gated by its own mean."""
    layers = weights.each("res2net_block.blocks")
    untouched, *groups = _delay_layer(x, weights.under("tdnn1")).chunk(len(layers) + 1)
    outputs, previous = [untouched], torch.zeros(())
    for group, layer in zip(groups, layers, strict=True):
        outputs.append(previous := _delay_layer(group + previous, layer, dilation))
    x = _delay_layer(torch.cat(outputs), weights.under("tdnn2"))
    squeezed = _conv(x.mean(1, keepdim=True), weights.under("se_block.conv1")).relu()
    return x * _conv(squeezed, weights.under("se_block.conv2")).sigmoid()


def _statistics(x: Tensor, shares: Tensor) -> Tensor:
    """[2 * channels, 1]: the weighted means over time, then the deviations."""
    mean = (shares * x).sum(1, keepdim=True)
    return torch.cat([mean, (shares * (x - mean).square()).sum(1, keepdim=True).clamp(min=1e-12).sqrt()])
