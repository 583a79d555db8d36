"""Triton kernels run on the GPU if there is one, and otherwise in Triton's interpreter."""

import pytest
import torch
from torch.nn import functional

from evenvox.engine.kernels import (
    conv,
    cpu_conv,
    cpu_relative_attention,
    level,
    noise,
    pcm,
    relative_attention,
    triton_conv,
    triton_level,
    triton_noise,
    triton_pcm,
    triton_relative_attention,
    winograd,
)
from evenvox.engine.kernels.pcm import KNEE, to_pcm
from support.signals import snr_db

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize(
    ("length", "inputs", "outputs", "taps", "dilation", "addends"),
    [(300, 32, 32, 7, 12, 2), (132, 64, 64, 5, 2, 1), (40, 96, 256, 3, 1, 0), (260, 48, 96, 1, 1, 1)],
)
def test_fused_conv_kernel_equals_the_plain_one(length, inputs, outputs, taps, dilation, addends):
    x, weight, bias = torch.randn(length, inputs), torch.randn(outputs, taps, inputs) / inputs, torch.randn(outputs)
    mask, extra = torch.rand(length // 4) > 0.2, torch.randn(addends, length, outputs)
    expected = conv.fused_conv(x, conv.Conv(weight, bias, dilation), 0.1, mask, tuple(extra))
    x, weight, bias, extra = (tensor.to(DEVICE).half() for tensor in (x, weight, bias, extra))
    x = torch.stack([-x, x], 1)[:, 1]  # with its rows apart, as the flow's gated values are
    actual = triton_conv.fused_conv(x, conv.Conv(weight, bias, dilation), 0.1, mask.to(DEVICE), tuple(extra))
    assert snr_db(actual.cpu(), expected) > 60


@pytest.mark.parametrize("length", [4, 1000])
@pytest.mark.parametrize(
    ("outputs", "taps", "dilation"), [(256, 3, 1), (128, 5, 6), (128, 7, 12), (128, 11, 5), (32, 3, 2), (96, 1, 1)]
)
@pytest.mark.parametrize(
    "way",
    [
        {"WINOGRAD_FROM": [(1, 3)], "WINOGRAD_MIXER": winograd.batched_product},
        {"WINOGRAD_FROM": [(1, 3)], "WINOGRAD_MIXER": winograd.grouped_convolution},
        {"WINOGRAD_FROM": [], "PACKED_INPUTS": 128},
    ],
)
def test_a_cpus_convolution_is_as_accurate_as_float32_allows(length, outputs, taps, dilation, way, monkeypatch):
    for name, value in way.items():  # whichever this CPU would choose
        monkeypatch.setattr(cpu_conv, name, value)
    monkeypatch.setattr(winograd, "BLOCK_VALUES", 2**16)  # several blocks
    tensors = torch.randn(length, 128), torch.randn(outputs, taps, 128), torch.randn(outputs) * 30
    mask, addend = torch.arange(length // 2) % 5 != 1, torch.randn(length, outputs) * 30

    def result(convolve, dtype):
        x, weight, bias = (tensor.to(dtype) for tensor in tensors)
        return convolve(x, conv.Conv(weight, bias, dilation), 0.1, mask, (addend,))

    assert snr_db(result(cpu_conv.Convolver().fused, torch.float32), result(conv.fused_conv, torch.float64)) > 115


@pytest.mark.parametrize("length", [1, 2, 37])
@pytest.mark.parametrize("stride", [2, 8])
@pytest.mark.parametrize("has_bias", [True, False])
def test_a_cpus_upsampling_is_a_transposed_convolution(length, stride, has_bias):
    x, weight, bias = torch.randn(length, 48), torch.randn(48, 24, 2 * stride), torch.randn(24) if has_bias else None
    layer = conv.Conv(conv.upsampling_weight(weight, stride), bias.repeat(stride) if has_bias else None)
    expected = torch.conv_transpose1d(conv.activated(x, 0.1).T, weight, bias, stride, stride // 2).T
    actual = cpu_conv.Convolver().fused(x, layer, 0.1, torch.ones(1, dtype=torch.bool), ())
    assert snr_db(actual.view(-1, 24), expected) > 115


def on_device(*tensors):
    return [tensor.to(DEVICE, torch.float16 if tensor.is_floating_point() else None) for tensor in tensors]


@pytest.mark.parametrize("channels", [96, 192])
def test_gated_convolutions_equal_the_plain_one(channels):
    x, weight = torch.randn(150, channels), torch.randn(2 * channels, 5, channels) / 25
    biases, rows = torch.randn(3, 2 * channels) * torch.tensor([[1], [1], [100]]), torch.randint(3, (150,))
    expected, on_cpu = torch.zeros(2, 150, 2, channels)
    conv.gated_conv(x, conv.Conv(weight), biases, rows, expected[:, 1])
    cpu_conv.Convolver().gated(x, conv.Conv(weight), biases, rows, on_cpu[:, 1])
    assert snr_db(on_cpu, expected) > 110
    x, weight, biases, rows, actual = on_device(x, weight, biases, rows, torch.zeros_like(expected))
    triton_conv.gated_conv(x, conv.Conv(weight), biases, rows, actual[:, 1])
    assert snr_db(actual.cpu(), expected) > 60


@pytest.mark.parametrize("channels", [8, 32])
def test_the_last_convolution_gives_the_pcm_of_a_plain_one(channels):
    x, weight, gains = torch.randn(5 * 256, channels), torch.randn(1, 7, channels) / 12, torch.rand(5, 1) * 2
    expected = to_pcm(conv.Conv(weight)(x).tanh().view(5, -1), gains)
    pcm.conv_to_pcm(x, conv.Conv(weight), gains, plain := torch.zeros_like(expected))
    assert (plain - expected).abs().max() <= 1
    x, weight, gains, actual = on_device(x, weight, gains, torch.zeros_like(expected))
    triton_pcm.conv_to_pcm(x, conv.Conv(weight), gains, actual)
    assert snr_db(actual.cpu(), expected) > 60


@pytest.mark.parametrize(
    ("channels", "stride", "taps", "dilations"),
    [
        (32, 4, (3, 5, 7), [[[1], [2]], [[2], [6]], [[3], [12]]]),
        (64, 8, (3, 5, 7), [[[1], [2]], [[2], [6]], [[3], [12]]]),
        (32, 2, (3, 11), [[[1, 1], [5, 1]]] * 2),
        (16, 2, (3, 7), [[[1, 1], [3, 1]]] * 2),
    ],
)
def test_a_levels_kernels_equal_the_plain_ones(channels, stride, taps, dilations):
    def result(run, place):
        def made(weight, dilation=1):
            return conv.Conv(*place(weight / weight[0].numel() ** 0.5, torch.randn(len(weight))), dilation)

        torch.manual_seed(0)
        upsample = made(conv.upsampling_weight(torch.randn(2 * channels, channels, 2 * stride), stride))
        branches = [
            [[made(torch.randn(channels, count, channels), each) for each in unit] for unit in units]
            for count, units in zip(taps, dilations, strict=True)
        ]
        x, mask = place(torch.randn(144 // stride, 2 * channels), torch.arange(9) != 4)
        return run(x, level.Level(stride, upsample, branches), 0.01, mask).cpu()

    assert snr_db(result(triton_level.run_level, on_device), result(level.run_level, lambda *same: same)) > 58


def test_the_sampling_kernel_draws_the_plain_ones_noise():
    rows, keys = torch.tensor([-(2**31), 0, 0, 4, 2, -1, 3]), torch.arange(7) + 2**61 * torch.arange(-3, 4)
    arguments = torch.randn(5, 192), rows, keys, torch.tensor([0.667])
    actual = triton_noise.sample(*on_device(*arguments)).cpu()
    assert snr_db(actual, noise.sample(*arguments)) > 60
    assert not actual[:, rows < 0].any()


def test_a_draw_from_a_standard_prior_is_the_scaled_noise_to_float32_accuracy():
    keys = -torch.arange(700) - 2**61
    arguments = torch.zeros(1, 4), torch.zeros_like(keys), keys, torch.tensor([0.8])
    expected = 0.8 * noise.normal(keys, 2).T[..., None]
    assert torch.equal(noise.sample(*arguments), expected)
    assert snr_db(triton_noise.sample(*(each.to(DEVICE) for each in arguments)).cpu(), expected) > 110


@pytest.mark.parametrize("width", [48, 96])
def test_attention_kernels_equal_the_plain_one_to_float32_accuracy(width):
    lengths = torch.tensor([70, 1, 1, 3, 41])
    ends = lengths.cumsum(0).repeat_interleave(lengths)
    starts = ends - lengths.repeat_interleave(lengths)
    arguments = (torch.randn(len(ends), 6 * width) / 2, torch.randn(9, width), torch.randn(9, width), starts, ends)
    actual = triton_relative_attention.relative_attention(*(tensor.to(DEVICE) for tensor in arguments))
    expected = relative_attention.relative_attention(*arguments)
    assert snr_db(actual.cpu(), expected) > 110
    assert snr_db(cpu_relative_attention.relative_attention(*arguments), expected) > 110


@pytest.mark.parametrize("stride", [2, 4, 8])
def test_upsampling_weight_equals_a_transposed_convolution(stride):
    x, weight = torch.randn(20, 6), torch.randn(6, 4, 2 * stride)
    expected = functional.conv_transpose1d(x.T, weight, stride=stride, padding=stride // 2).T
    assert snr_db(conv.Conv(conv.upsampling_weight(weight, stride))(x).reshape(-1, 4), expected) > 110


def test_noise_is_standard_normal_and_uncorrelated():
    values = noise.normal(torch.arange(4000) + 2**61, 192).double()
    assert abs(values.mean()) < 0.005
    assert abs(values.var() - 1) < 0.01
    assert abs((values**4).mean() - 3) < 0.05
    assert abs((values[1:] * values[:-1]).mean()) < 0.005
    assert abs((values[:, 1:] * values[:, :-1]).mean()) < 0.005


def test_noise_depends_on_the_key_alone():
    assert torch.equal(noise.normal(torch.tensor([7, 9]), 192)[1], noise.normal(torch.tensor([9]), 192)[0])


def test_pcm_is_linear_below_the_knee_and_never_clips():
    waveform = torch.linspace(-1, 1, 401)
    pcm = to_pcm(waveform, torch.tensor(2.0)).float()
    quiet = waveform.abs() < KNEE / 2
    assert torch.equal(pcm[quiet], (waveform[quiet] * 2 * 32767).round())
    assert (pcm.diff() > 0).all()
    assert pcm.abs().max() < 32767
