"""Triton kernels run on the GPU if there is one, and otherwise in Triton's interpreter."""

import pytest
import torch
from torch.nn import functional

from evenvox.engine.kernels import (
    conv,
    cpu_instance_norm,
    cpu_relative_attention,
    instance_norm,
    lstm,
    relative_attention,
    triton_instance_norm,
    triton_lstm,
    triton_relative_attention,
)
from evenvox.engine.kernels.spans import Spans
from support.signals import snr_db

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
PLACES = [(2, 9), (11, 12), (14, 18)]
# The last slot is unused, and the last positions are padding.
SPANS = Spans(torch.tensor([0] * 9 + [1] * 3 + [2] * 8), *torch.tensor([*PLACES, (2, 2)]).T.contiguous())


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def on_device(*arguments):
    def moved(value):
        if isinstance(value, Spans):
            return Spans(*map(moved, value))
        return value.to(DEVICE) if isinstance(value, torch.Tensor) else value

    return map(moved, arguments)


@torch.no_grad()
def test_recurrence_equals_torch_on_each_sentence_alone():
    layer, x = torch.nn.LSTM(5, 8, bidirectional=True, bias=False), torch.randn(20, 5)
    by_unit = [weight.view(4, 8, -1)[[0, 3, 1, 2]].transpose(0, 1).flatten(0, 1) for weight in layer.parameters()]
    states = lstm.recurrence(x @ torch.cat(by_unit[::2]).T, torch.stack(by_unit[1::2]).mT, SPANS)
    expected = torch.zeros(20, 16)
    for start, end in PLACES:
        expected[start:end] = layer(x[start:end])[0]
    assert snr_db(states, expected) > 110


@pytest.mark.parametrize(("directions", "width"), [(2, 256), (4, 32)])
def test_recurrence_kernel_equals_the_plain_one_to_float32_accuracy(directions, width):
    arguments = (torch.randn(20, directions * 4 * width), torch.randn(directions, width, 4 * width) / 10, SPANS)
    assert snr_db(triton_lstm.recurrence(*on_device(*arguments)).cpu(), lstm.recurrence(*arguments)) > 110


@pytest.mark.parametrize("norm", [instance_norm.styled_norm, cpu_instance_norm.styled_norm])
@pytest.mark.parametrize("lead", [0, 1])
def test_styled_norm_equals_torch_on_each_sentence_alone_whatever_is_in_the_gaps(norm, lead, monkeypatch):
    monkeypatch.setattr(cpu_instance_norm, "BLOCK_VALUES", 256)  # several blocks
    x, style, alpha = torch.randn(20 * 6, 16) + 3, torch.randn(4, 32), torch.rand(16) + 0.1
    x[~SPANS.mask(6, lead)] = torch.nan
    expected = torch.zeros_like(x)
    for (start, end), (spread, mean) in zip(PLACES, style.view(4, 2, 16), strict=False):
        rows = slice(6 * start - lead, 6 * end)
        y = functional.instance_norm(x[rows].T[None])[0].T * spread + mean
        expected[rows] = y + (alpha * y).sin() ** 2 / alpha
    assert snr_db(norm(x, style, alpha, SPANS, lead), expected) > 90


@pytest.mark.parametrize(
    ("run", "lead", "channels", "snake", "dtype", "least_db"),
    [(2, 0, 144, False, torch.float32, 100), (20, 0, 32, True, torch.float32, 100), (120, 1, 32, True, torch.half, 70)],
)
def test_styled_norm_kernels_equal_the_plain_one(run, lead, channels, snake, dtype, least_db):
    x = (torch.randn(20 * run, channels) * 300).to(dtype)  # its squares overflow half precision
    x[~SPANS.mask(run, lead)] = torch.nan
    style, alpha = torch.randn(4, 3 * channels)[:, channels:], torch.rand(channels) * 4 + 0.1 if snake else None
    actual = triton_instance_norm.styled_norm(*on_device(x, style, alpha, SPANS, lead))
    assert snr_db(actual.cpu(), instance_norm.styled_norm(x, style, alpha, SPANS, lead)) > least_db


def test_attention_without_a_window_is_plain_attention_and_finite_in_the_gaps():
    qkv, nothing = torch.randn(20, 3 * 2 * 64) / 2, torch.zeros(1, 64)
    arguments = (qkv, nothing, nothing, SPANS.starts[SPANS.owners], SPANS.ends[SPANS.owners])
    expected = functional.scaled_dot_product_attention(*qkv[2:9].view(7, 3, 2, 64).permute(1, 2, 0, 3), scale=1)
    for actual in (
        relative_attention.relative_attention(*arguments),
        cpu_relative_attention.relative_attention(*arguments),
        triton_relative_attention.relative_attention(*on_device(*arguments)),
    ):
        assert actual.isfinite().all()
        assert snr_db(actual[2:9].cpu(), expected.transpose(0, 1).flatten(1)) > 110


@pytest.mark.parametrize(("taps", "stride", "before"), [(1, 1, None), (5, 1, None), (3, 2, None), (12, 6, 3)])
def test_matmul_conv_equals_torch(taps, stride, before):
    x, weight, bias = torch.randn(24, 4), torch.randn(7, taps, 4), torch.randn(7)
    expected = functional.conv1d(x.T, weight.mT, bias, stride, padding=before or taps // 2).T
    assert snr_db(conv.matmul_conv(x, conv.Conv(weight, bias), stride, before), expected) > 110
