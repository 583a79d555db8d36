from itertools import pairwise

import numpy as np
import pytest

from evenvox.engine.frontend.limiting import CEILING, Limiter

RATE = 22_050


def voiced(*peaks):
    """A 110 Hz tone, a quarter of a second at each peak."""
    envelope = np.repeat(peaks, RATE // 4)
    return (envelope * np.sin(2 * np.pi * 110 / RATE * np.arange(len(envelope)))).astype(np.int16)


def limited(samples, gain, cuts=()):
    limiter = Limiter(RATE, gain)
    chunks = [limiter.convert(samples[start:end].tobytes()) for start, end in pairwise([0, *cuts, len(samples)])]
    return np.frombuffer(b"".join(chunks) + limiter.convert(b"", last=True), np.int16)


@pytest.mark.parametrize("gain", [0, 0.5, 2.5])
def test_audio_that_stays_under_the_ceiling_is_only_multiplied(gain):
    samples = voiced(3000, 11_000)
    assert abs(limited(samples, gain) - gain * samples.astype(float)).max() <= 0.51


@pytest.mark.parametrize("gain", [1.01, 3, 10])
def test_no_peak_passes_the_ceiling(gain):
    samples = voiced(32_767, 0, 500, 32_767)
    samples[[0, RATE // 3, -1]] = -32_768
    assert 0.99 * CEILING < abs(limited(samples, gain).astype(int)).max() <= CEILING


def test_the_gain_moves_too_gently_to_click_or_distort_and_then_recovers():
    samples = voiced(2000, 30_000, 30_000, 2000, 2000)
    result = limited(samples, 4).astype(float)
    audible = np.flatnonzero(abs(samples) > 1000)
    assert abs(np.diff(result[audible] / samples[audible]) / np.diff(audible)).max() < 0.04
    power = abs(np.fft.rfft(result[RATE // 2 : RATE // 2 + RATE // 5] * np.hanning(RATE // 5))) ** 2
    assert power[19:26].sum() > 0.999 * power.sum()
    assert np.array_equal(result[-2000:], 4 * samples[-2000:])


@pytest.mark.parametrize("length", [0, 1, 110, 221, 20_000])
def test_where_the_audio_is_cut_changes_nothing(length):
    random = np.random.default_rng(length)
    samples = (voiced(30_000, 900, 20_000, 9000) * random.random(RATE // 4 * 4)).astype(np.int16)[:length]
    whole = limited(samples, 5)
    assert len(whole) == length
    assert np.array_equal(limited(samples, 5, sorted(random.integers(0, length + 1, 200))), whole)


def test_it_holds_back_less_than_ten_milliseconds():
    assert len(Limiter(RATE, 2).convert(voiced(30_000).tobytes())) / 2 > RATE // 4 - 0.01 * RATE
