"""The kernels of Piper's text stage against float64, since an error there changes how long a phoneme lasts."""

import pytest
import torch
from torch.utils._pytree import tree_map_only

from evenvox.engine.kernels import dense, spline, triton_dense, triton_spline
from evenvox.engine.kernels.conv import Conv
from evenvox.engine.kernels.layers import LayerNorm, Linear
from support.signals import snr_db

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def accuracy_db(kernel, plain, *arguments):
    on_device = tree_map_only(torch.Tensor, lambda each: each.to(DEVICE), arguments)
    wide = tree_map_only(torch.Tensor, lambda each: each.double() if each.is_floating_point() else each, arguments)
    return snr_db(kernel(*on_device).cpu(), plain(*wide))


@pytest.mark.parametrize("few_rows", [0, 1024])
def test_a_product_in_halves_is_as_accurate_as_float32(few_rows, monkeypatch):
    monkeypatch.setattr(triton_dense, "FEW_ROWS", few_rows)
    x, mask, addend = torch.randn(70, 96) * 3, torch.rand(70) > 0.2, torch.randn(70, 29)
    conv, linear = Conv(torch.randn(80, 3, 96) / 17, torch.randn(80)), Linear(torch.randn(29, 96) / 10, None)
    assert accuracy_db(triton_dense.dense, dense.dense, x, conv, mask, None, True) > 120
    assert accuracy_db(triton_dense.dense, dense.dense, x, linear, None, addend) > 120


@pytest.mark.parametrize("dilation", [1, 9])
def test_the_separable_layers_kernels_equal_the_plain_ones(dilation):
    (x, y), norm = torch.randn(2, 24, 96), LayerNorm(*torch.randn(2, 96))
    arguments = x, torch.randn(3, 96), torch.randn(96), dilation, torch.rand(24) > 0.2, norm
    assert accuracy_db(triton_dense.mingle, dense.mingle, *arguments) > 120
    assert accuracy_db(triton_dense.add_normed, dense.add_normed, x, y, norm) > 120


def test_the_spline_kernel_equals_the_plain_one_inside_and_outside_its_bounds():
    y = torch.linspace(-6, 6, 37)[:, None]
    assert accuracy_db(triton_spline.invert_spline, spline.invert_spline, y, torch.randn(37, 29) * 2, 0.3) > 110
