"""Triton kernels run on the GPU if there is one, and otherwise in Triton's interpreter."""

import pytest
import torch
from torch.nn import functional

from evenvox.engine.kernels import (
    branches,
    conv,
    cpu_instance_norm,
    cpu_relative_attention,
    instance_norm,
    lstm,
    relative_attention,
    triton_branches,
    triton_instance_norm,
    triton_lstm,
    triton_matmul_conv,
    triton_relative_attention,
    triton_team_lstm,
)
from evenvox.engine.kernels.branches import Branches, Layer
from evenvox.engine.kernels.spans import Spans
from evenvox.engine.models.kokoro import fourier, source, triton_signal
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
        if isinstance(value, tuple):
            return type(value)(*map(moved, value))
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


def test_a_team_takes_the_plain_recurrences_steps_to_float32_accuracy(monkeypatch):
    width = 256 if DEVICE == "cuda" else 16  # the interpreter runs one program at a time, so its teams are of one
    monkeypatch.setitem(triton_team_lstm.TILING, "SENTENCES", 16 if DEVICE == "cuda" else 2)
    arguments = (torch.randn(20, 4 * 4 * width), torch.randn(4, width, 4 * width) / 10, SPANS)
    actual = triton_team_lstm.recurrence(*on_device(*arguments)).cpu()
    assert snr_db(actual[SPANS.mask()], lstm.recurrence(*arguments)[SPANS.mask()]) > 110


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
    assert snr_db(norm(x, style, SPANS, alpha, lead), expected) > 90


@pytest.mark.parametrize(("run", "dtype", "least_db"), [(1, torch.float32, 100), (2, torch.half, 70)])
def test_the_norm_kernel_equals_the_plain_one(run, dtype, least_db, monkeypatch):
    monkeypatch.setattr(triton_instance_norm, "BLOCK_ROWS", 8)  # several blocks
    x = (torch.randn(20 * run, 48) * 300).to(dtype)  # its squares overflow half precision
    x[~SPANS.mask(run)] = torch.nan
    arguments = x, torch.randn(4, 3 * 48)[:, 48:], SPANS
    actual = triton_instance_norm.styled_norm(*on_device(*arguments))
    assert snr_db(actual.cpu(), instance_norm.styled_norm(*arguments)) > least_db


def sentence_of(length, positions):
    return Spans(torch.zeros(positions, dtype=torch.int64), torch.tensor([2]), torch.tensor([2 + length]))


def refined(refine, device, dtype, x, source, styles, spans, lead):
    """One unit in each branch, with the same weights at every call."""
    chance, channels = torch.Generator().manual_seed(1), x.shape[1]

    def drawn(*shape):
        return (torch.randn(shape, generator=chance) / 30).half().to(device, dtype)

    def layer(number, all_taps, dilation):
        alphas = (torch.rand(len(all_taps), channels, generator=chance) * 2 + 1e-4).to(device)
        weights = [drawn(channels, taps, channels) for taps in all_taps]
        columns = slice(number * channels, (number + 2 * len(all_taps)) * channels)
        return Layer.of(columns, alphas, weights, drawn(len(all_taps), channels), dilation)

    layers = Branches([layer(0, [1], 1), layer(1, [3], 1)], [layer(2, [1, 3], 25), layer(3, [3, 1], 1)], lead, 0.1)
    spans = Spans(*(each.to(device) for each in spans))
    return refine(x.to(device, dtype), source.to(device, dtype), layers, styles.to(device), spans).cpu()


def test_the_branches_kernels_equal_the_plain_ones_with_the_same_bits_anywhere_in_a_batch():
    signals, styles = torch.randn(2, 10 * 40, 128).half() + 1, torch.randn(3, 7 * 128)
    spans = Spans(torch.tensor([0] * 3 + [1] * 7), torch.tensor([2, 5, 2]), torch.tensor([3, 9, 2]))
    expected = refined(branches.refine, "cpu", torch.float32, *signals, styles, spans, 1)
    signals[:, ~spans.mask(40, 1)] = torch.nan
    batched = refined(triton_branches.refine, DEVICE, torch.half, *signals, styles, spans, 1)
    assert snr_db(batched, expected) > 50
    alone = signals[0, 120:], signals[1, 120:], styles[1:], sentence_of(4, positions=7), 1
    assert torch.equal(refined(triton_branches.refine, DEVICE, torch.half, *alone), batched[120:])


@pytest.mark.parametrize("few_programs", [0, 768])
def test_the_branches_kernels_take_wide_layers_in_one_program_or_in_two(few_programs, monkeypatch):
    monkeypatch.setattr(triton_branches, "FEW_PROGRAMS", few_programs)
    arguments = *torch.randn(2, 5 * 20, 256).half(), torch.randn(1, 7 * 256), sentence_of(3, positions=5), 0
    expected = refined(branches.refine, "cpu", torch.float32, *arguments)
    assert snr_db(refined(triton_branches.refine, DEVICE, torch.half, *arguments), expected) > 50


def test_the_kernels_for_the_source_and_its_spectrum_equal_the_plain_ones():
    harmonics, bases = source.Harmonics(torch.randn(9) / 20, torch.ones(1), torch.ones(1) / 20), fourier.Bases.on("cpu")
    pitch, seeds = (torch.randn(40) * 100 + 80) * SPANS.mask(2), torch.tensor([5, 2**61, 7, 0])
    samples = source.excite(harmonics, pitch, seeds, SPANS)
    assert snr_db(triton_signal.excite(*on_device(harmonics, pitch, seeds, SPANS)).cpu(), samples) > 90

    arguments = bases, samples, SPANS, torch.float32
    assert snr_db(triton_signal.analyse(*on_device(*arguments)).cpu(), fourier.analyse(*arguments)) > 80
    arguments = bases, torch.randn(2400, 32).half(), SPANS.mask(fourier.ROWS_PER_FRAME, fourier.LEAD)
    assert snr_db(triton_signal.synthesize(*on_device(*arguments)).cpu(), fourier.synthesize(*arguments)) > 100


@pytest.mark.parametrize("absurd", [torch.nan, 1e30])
def test_one_sentences_absurd_pitch_leaves_the_next_ones_source_alone(absurd):
    harmonics, seeds = source.Harmonics(*torch.ones(3, 1)), torch.zeros(4, dtype=torch.int64)
    pitch, later = 123.0 * SPANS.mask(2), slice(11 * 600, None)
    expected = source.excite(harmonics, pitch, seeds, SPANS)[later]
    pitch[6] = absurd
    assert snr_db(source.excite(harmonics, pitch, seeds, SPANS)[later], expected) > 100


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


@pytest.mark.parametrize(
    ("multiply", "dtype", "least_db"),
    [
        (conv.matmul_conv, torch.float32, 120),
        (triton_matmul_conv.matmul_conv, torch.float32, 120),
        (triton_matmul_conv.matmul_conv, torch.half, 70),
    ],
)
@pytest.mark.parametrize(("taps", "stride", "before"), [(1, 1, None), (5, 1, None), (3, 2, None), (12, 6, 3)])
def test_matmul_conv_equals_torch_in_float64(multiply, dtype, least_db, taps, stride, before):
    x, weight, bias = (torch.randn(shape).to(dtype) for shape in [(72, 16), (128, taps, 16), (128,)])
    expected = functional.conv1d(x.double().T, weight.double().mT, bias.double(), stride, before or taps // 2).T
    assert snr_db(multiply(*on_device(x, conv.Conv(weight, bias)), stride, before).cpu(), expected) > least_db
