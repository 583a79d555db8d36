"""A layer's weight matrices in each format. Each multiplies [rows, inputs]."""

from collections.abc import Callable, Sequence
from typing import Protocol, Self

import torch
from torch import Tensor
from torch.nn import functional

from evenvox.engine.autoregressive.weights.int4 import widened
from evenvox.engine.autoregressive.weights.rounding import GROUP, TINY, Levels, nearest
from evenvox.engine.kernels.attention.paged import LARGEST
from evenvox.engine.runtime import Runtime
from evenvox.engine.runtime.internals import fp8_product, onednn_product

FP8_LARGEST = LARGEST[torch.float8_e4m3fn]
FP8_SCALES_TRIED = 8
FP8_WIDTHS = 16  # cuBLAS takes multiples of it


class Matrix(Protocol):
    nbytes: int

    def __call__(self, x: Tensor) -> Tensor: ...


Given = Callable[[Sequence[str]], Matrix | None]
"""The matrix that joins the tensors of these names, if it was quantised beforehand."""


class Full:
    def __init__(self, weight: Tensor) -> None:
        self.weight, self.nbytes, self.shape = weight, weight.nbytes, weight.shape

    def __call__(self, x: Tensor) -> Tensor:
        return functional.linear(x, self.weight)


class Fp8:
    """Weights and activations in FP8, each row with its own scale."""

    def __init__(self, values: Tensor, peaks: Tensor) -> None:
        self.values, self.peaks, self.nbytes = values, peaks, values.nbytes + peaks.nbytes
        self.shape = values.shape
        self._step = peaks.new_full((), 1 / FP8_LARGEST)

    @classmethod
    def of(cls, weight: Tensor) -> Self:
        peaks = _best_peaks(weight.float())
        return cls(_to_fp8(weight, peaks), peaks)

    def __call__(self, x: Tensor) -> Tensor:
        peaks = _peaks(x)
        return (self.unscaled(_to_fp8(x, peaks), x.dtype) * peaks * self.peaks.T).to(x.dtype)

    def unscaled(self, x: Tensor, kind: torch.dtype) -> Tensor:
        """Without the rows' peaks, since cuBLAS's quickest products take one scale for a whole tensor."""
        return fp8_product(x, self.values.T, self._step, kind)

    def in_float32(self) -> Callable[[Tensor], Tensor]:
        matrix = unrounded(self.values.float() * self.peaks / FP8_LARGEST**2)
        return lambda x: matrix(_to_fp8(x, _peaks(x)).float()) * _peaks(x)


class Int4:
    """`Levels`, as the kernel reads them."""

    def __init__(self, words: Tensor, affine: Tensor, gains: Tensor, outputs: int) -> None:
        self.words = words
        """[groups, outputs, GROUP / 4]. Each nibble holds a quarter of the group, so unpacking moves nothing."""
        self.affine, self.gains, self.nbytes = affine, gains, words.nbytes + affine.nbytes
        self.half_gains = gains.half()
        self._outputs, self._inputs = self.shape = outputs, len(gains)

    @classmethod
    def of(cls, weight: Tensor) -> Self:
        return cls.packed(nearest(weight))

    @classmethod
    def packed(cls, rounded: Levels) -> Self:
        outputs, inputs = rounded.levels.shape
        levels = functional.pad(rounded.levels.short(), (0, -inputs % GROUP, 0, -outputs % GROUP))
        first, second, third, fourth = levels.unflatten(1, (-1, GROUP)).transpose(0, 1).chunk(4, 2)
        words = first | second << 4 | third << 8 | fourth << 12
        affine = functional.pad(torch.stack([rounded.step.T, rounded.offset.T], 2), (0, 0, 0, -outputs % GROUP))
        return cls(words.contiguous(), affine.contiguous(), rounded.gains, outputs)

    def __call__(self, x: Tensor) -> Tensor:
        even = functional.pad((x * self.gains).to(x.dtype), (0, -self._inputs % GROUP))
        return self.parts(even)[..., : self._outputs].sum(1)

    def parts(self, even: Tensor, early: bool = False) -> Tensor:
        """[rows, splits, outputs], for inputs that have had the gains."""
        from evenvox.engine.autoregressive.weights.triton_int4 import PRODUCT

        return PRODUCT(even, self.words, self.affine, self._splits(len(even)), early)

    def in_float32(self) -> Callable[[Tensor], Tensor]:
        return unrounded(widened(self.words, self.affine)[: self._outputs, : self._inputs] * self.gains)

    def _splits(self, rows: int) -> int:
        """Into how many parts the inputs are cut, so that a few rows still occupy the whole GPU."""
        return 1 if rows > 128 else min(max(round(20_000 / self._outputs), 1), 4, len(self.words))


class OnCpu:
    """Float32. A narrower format brings only its rounding, and is no smaller and no quicker."""

    def __init__(self, multiply: Callable[[Tensor], Tensor], nbytes: int) -> None:
        self._multiply, self.nbytes = multiply, nbytes

    def __call__(self, x: Tensor) -> Tensor:
        return self._multiply(x)


def unrounded(weight: Tensor) -> Matrix:
    """For a few rows on a CPU, oneDNN reads its packed weights two to four times as quickly as `linear` does."""
    if weight.is_cpu and weight.dtype is torch.float32 and torch.backends.mkldnn.is_available():
        return OnCpu(onednn_product(weight), weight.nbytes)
    return Full(weight)


def load_matrix(weight: Tensor, runtime: Runtime) -> Matrix:
    if runtime.tuning.weights == "full":
        return unrounded(weight)
    return on_device(Fp8.of(weight) if runtime.tuning.weights == "fp8" else Int4.of(weight), runtime)


def on_device(matrix: Fp8 | Int4, runtime: Runtime) -> Matrix:
    if not runtime.on_gpu:
        return OnCpu(matrix.in_float32(), 4 * matrix.shape[0] * matrix.shape[1])
    return matrix


def _peaks(x: Tensor) -> Tensor:
    return x.abs().amax(1, keepdim=True).float().clamp(min=TINY)


def _to_fp8(x: Tensor, peaks: Tensor) -> Tensor:
    return (x * (FP8_LARGEST / peaks)).to(torch.float8_e4m3fn)


def _best_peaks(weight: Tensor) -> Tensor:
    """Any scale within an octave fits a row. This picks the one at which its weights fall nearest to FP8's values."""
    tried = _peaks(weight) * 2 ** (torch.arange(FP8_SCALES_TRIED, device=weight.device) / FP8_SCALES_TRIED)
    errors = []
    for peaks in tried.T:
        scaled = weight * (FP8_LARGEST / peaks[:, None])
        rounded = (scaled.view(torch.int32) + (1 << 19)).bitwise_and_(-1 << 20).view(torch.float32)  # to 3 bits
        errors.append(rounded.sub_(scaled).norm(dim=1) * peaks)
    return tried.gather(1, torch.stack(errors, 1).argmin(1, keepdim=True))
