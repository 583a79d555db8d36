"""Changes the sample rate of 16-bit audio that comes in chunks. Where it is cut changes only rounding.

The usual ratios have a filter of our own, because most REST replies in PCM need one. From 22,050 to 24,000 Hz, soxr
takes 2.5 times its CPU time, which at a GPU's full speed is over half of each front end's core, and holds back 42 ms,
not 8. PyAV's resampler takes 1.8 times, and its error near the top of the band is 34 dB louder.
"""

import math
from abc import ABC, abstractmethod
from functools import lru_cache

import numpy as np
import soxr
from numpy.typing import NDArray

Samples = NDArray[np.float32]

# A windowed sinc that is flat to 90% of the lower Nyquist frequency, and 80 dB down from 110%.
_ZERO_CROSSINGS = 27
_KAISER_BETA = 8.4
_BAND_OUTPUTS = 16
_MAX_PERIOD = 640  # enough for the usual rates, and it keeps a filter small and quick to make
# OpenBLAS gives a larger product to its threads, which then spin on cores that other front ends need.
_MAX_PRODUCT = 2**18


class Resampler(ABC):
    def convert(self, pcm: bytes, last: bool = False) -> bytes:
        """It holds a little back until the `last` chunk, after which it starts afresh."""
        samples = self._filter(np.frombuffer(pcm, np.int16), last)
        return samples.clip(-32767, 32767, out=samples).round(out=samples).astype(np.int16).tobytes()

    @abstractmethod
    def _filter(self, samples: NDArray[np.int16], last: bool) -> Samples: ...


def resampler(from_rate: int, to_rate: int) -> Resampler:
    repeats_soon = max(from_rate, to_rate) // math.gcd(from_rate, to_rate) <= _MAX_PERIOD
    return _Polyphase(_bands(from_rate, to_rate)) if repeats_soon else _AnyRatio(from_rate, to_rate)


class _Bands:
    """The filter as a matrix from a period's inputs to its outputs, cut into bands that leave out most of its zeros."""

    def __init__(self, from_rate: int, to_rate: int) -> None:
        step = from_rate / to_rate
        spacing = max(step, 1)  # of the zero crossings, in inputs
        self.reach = math.ceil(_ZERO_CROSSINGS * spacing)
        # BLAS reads the inputs in place only if no band is wider than a period, so a short period is repeated.
        common = math.gcd(from_rate, to_rate)
        repeats = math.ceil((2 * self.reach + _BAND_OUTPUTS * (step + 2)) / (from_rate // common))
        self.inputs, self.outputs = repeats * from_rate // common, repeats * to_rate // common

        bands = math.ceil(self.outputs / _BAND_OUTPUTS)
        centres = step * np.arange(bands * _BAND_OUTPUTS).reshape(bands, 1, _BAND_OUTPUTS)
        self.hop = int(_BAND_OUTPUTS * step)
        offsets = centres - self.hop * np.arange(bands)[:, None, None]
        width = math.ceil(offsets.max()) + 2 * self.reach
        distances = (np.arange(width)[:, None] - self.reach - offsets) / spacing
        window = np.i0(_KAISER_BETA * np.sqrt(np.maximum(1 - (distances / _ZERO_CROSSINGS) ** 2, 0)))
        weights = np.sinc(distances) * window * (abs(distances) < _ZERO_CROSSINGS)
        self.weights = (weights / weights.sum(1, keepdims=True)).astype(np.float32)
        """[bands, width, outputs of a band]. Each band's inputs begin `hop` after those of the one before."""
        self.span = self.hop * (bands - 1) + width
        """The inputs that one period reads."""

    def apply(self, samples: Samples, periods: int) -> Samples:
        bands, width, _ = self.weights.shape
        strides = [samples.itemsize * each for each in (self.hop, self.inputs, 1)]
        windows = np.ndarray((bands, periods, width), np.float32, samples, 0, strides)
        result = np.empty((periods, bands, _BAND_OUTPUTS), np.float32)
        by_band, most = result.swapaxes(0, 1), _MAX_PRODUCT // (width * _BAND_OUTPUTS)
        for start in range(0, periods, most):
            np.matmul(windows[:, start : start + most], self.weights, out=by_band[:, start : start + most])
        return result.reshape(periods, bands * _BAND_OUTPUTS)[:, : self.outputs].ravel()


_bands = lru_cache(32)(_Bands)


class _Polyphase(Resampler):
    def __init__(self, bands: _Bands) -> None:
        self._bands = bands
        self._held: Samples = np.zeros(bands.reach, np.float32)

    def _filter(self, samples: NDArray[np.int16], last: bool) -> Samples:
        bands = self._bands
        if last:
            left = len(self._held) + len(samples) - bands.reach
            padded = np.concatenate((self._held, samples, np.zeros(bands.span)), dtype=np.float32)
            self._held = np.zeros(bands.reach, np.float32)
            return bands.apply(padded, -(-left // bands.inputs))[: round(left * bands.outputs / bands.inputs)]
        joined = np.concatenate((self._held, samples), dtype=np.float32)
        periods = max((len(joined) - bands.span) // bands.inputs + 1, 0)
        self._held = joined[periods * bands.inputs :].copy()
        return bands.apply(joined, periods)


class _AnyRatio(Resampler):
    """For a ratio whose matrix would be too large. It costs two to three times as much."""

    def __init__(self, from_rate: int, to_rate: int) -> None:
        # In floating point, because soxr dithers integers at random and a seed would no longer repeat.
        self._stream = soxr.ResampleStream(from_rate, to_rate, 1, dtype="float32")

    def _filter(self, samples: NDArray[np.int16], last: bool) -> Samples:
        result: Samples = self._stream.resample_chunk(samples.astype(np.float32), last)
        if last:
            self._stream.clear()
        return result
