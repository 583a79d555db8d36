"""The kernels for causal streams against their plain twins: on the GPU if there is one, or in Triton's interpreter."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from evenvox.engine.kernels import causal_conv, triton_causal_conv, triton_window_attention, window_attention
from evenvox.engine.kernels.causal_conv import SnakeConv
from evenvox.engine.kernels.choice import Kernels
from evenvox.engine.kernels.history import History, timeline_of
from evenvox.engine.kernels.triton_causal_conv import DEEP, LARGE, MEDIUM, NARROW
from support.signals import snr_db

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
SLOTS, FRAMES = 4, 7
# An old stream's lone frame, a new stream, a young one, and a frame of padding.
TIMELINE = torch.from_numpy(timeline_of(np.array([(2, 500, 501, 501), (0, 0, 2, 2), (3, 5, 8, 8)], np.int32), FRAMES))


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def values(*shape):
    """Exact in half precision."""
    return torch.randn(shape).half().float()


def tuned(value):
    if isinstance(value, SnakeConv):
        return SnakeConv(tuned(value.weight), value.finish.to(DEVICE), value.dilation)
    if isinstance(value, torch.Tensor):
        return value.to(DEVICE, torch.float16 if value.is_floating_point() else None)
    return value


def past_among_others(past):
    """As a layer has it: part of each slot's row."""
    return torch.cat([past, past], dim=1)[:, past.shape[1] :]


def snake_conv(outputs, taps, inputs, dilation=1):
    return SnakeConv(values(outputs, taps, inputs) / (taps * inputs) ** 0.5, values(3, outputs), dilation)


@pytest.mark.parametrize(
    ("rate", "inputs", "outputs", "taps", "dilation", "mixes", "tiles"),
    [
        (20, 96, 96, 7, 9, True, None),
        (3, 192, 192, 3, 3, True, None),
        (5, 48, 48, 3, 1, True, None),
        (2, 256, 256, 3, 3, True, None),
        (20, 64, 6, 2, 1, False, None),
        (20, 64, 288, 2, 1, False, LARGE),
        (20, 64, 288, 2, 1, False, NARROW),
        (4, 64, 384, 2, 1, False, DEEP),
        (1, 64, 224, 7, 1, False, MEDIUM),
    ],
)
def test_snake_conv_kernel_equals_the_plain_one(rate, inputs, outputs, taps, dilation, mixes, tiles, monkeypatch):
    if tiles:
        monkeypatch.setattr(triton_causal_conv, "tiling", lambda *_: tiles)
    x, past = values(FRAMES, rate, inputs), values(SLOTS + 1, (taps - 1) * dilation, inputs)
    unit = (snake_conv(outputs, 1, outputs), values(FRAMES, rate, outputs)) if mixes else (None, None)
    rest = TIMELINE, snake_conv(outputs, taps, inputs, dilation), *unit, outputs > 6
    actual = triton_causal_conv.snake_conv(tuned(x), past_among_others(tuned(past)), *map(tuned, rest))
    for got, wanted in zip(actual, causal_conv.snake_conv(x, past, *rest), strict=True):
        assert got is wanted is None or snr_db(got.cpu(), wanted) > 55


@pytest.mark.parametrize(("rate", "span", "channels"), [(1, 2, 32), (2, 6, 1100), (32, 54, 192), (20, 18, 96)])
def test_keep_past_kernel_equals_the_plain_one(rate, span, channels):
    x, past = values(FRAMES, rate, channels), values(SLOTS + 1, span, channels)
    actual = past_among_others(tuned(past))
    triton_causal_conv.keep_past(tuned(x), actual, tuned(TIMELINE))
    causal_conv.keep_past(x, past, TIMELINE)
    assert torch.equal(actual[:SLOTS].float().cpu(), past[:SLOTS])


@pytest.mark.parametrize(("window", "head_width"), [(72, 64), (4, 16)])
def test_window_attention_kernel_equals_the_plain_one(window, head_width):
    timeline = torch.cat([torch.from_numpy(timeline_of(np.array([(1, 60, 79, 79)], np.int32), 19)), TIMELINE])
    projected, rings = values(len(timeline), 6 * head_width), values(SLOTS * (window - 1) + 1, 4 * head_width)
    history, turns = History(rings, window - 1, 1, torch.zeros(1)), window_attention.turns_of(window, head_width, 1e4)
    arguments = tuned(projected), history._replace(rings=tuned(rings)), tuned(timeline), turns.to(DEVICE)
    actual = triton_window_attention.window_attention(*arguments)
    assert snr_db(actual.cpu(), window_attention.window_attention(projected, history, timeline, turns)) > 62


@pytest.mark.parametrize(("capability", "is_plain"), [((7, 5), True), ((8, 0), False)])
def test_a_card_whose_tensor_cores_triton_cannot_use_convolves_in_plain_pytorch(capability, is_plain, monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: capability)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda: SimpleNamespace(multi_processor_count=40))
    kernels = Kernels.of(SimpleNamespace(on_gpu=True, compiled=True))
    assert (kernels.snake_convolve is causal_conv.snake_conv) == is_plain
