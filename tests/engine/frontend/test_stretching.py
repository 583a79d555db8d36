import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evenvox.engine.frontend.stretching import Stretcher

RATE = 22_050
RATIOS = [0.25, 0.5, 0.9, 1.25, 2, 4]


def stretched(samples, ratio, cuts=(), rate=RATE):
    stretcher = Stretcher(rate, ratio)
    parts = [stretcher.convert(part.astype(np.int16).tobytes()) for part in np.split(samples, sorted(cuts))]
    return np.frombuffer(b"".join([*parts, stretcher.convert(b"", last=True)]), np.int16).astype(float)


def vowel(pitch, seconds=1):
    phases = 2 * np.pi * pitch * np.arange(int(seconds * RATE)) / RATE
    return sum(8000 / harmonic * np.sin(harmonic * phases) for harmonic in range(1, 9))


@settings(deadline=None, derandomize=True, max_examples=200)
@given(
    rate=st.sampled_from([8000, 16_000, 22_050, 24_000, 48_000]),
    ratio=st.floats(0.25, 4),
    length=st.integers(0, 1500) | st.integers(0, 12_000),
    cuts=st.lists(st.integers(0, 12_000), max_size=30),
)
def test_the_length_is_exact_and_where_the_input_is_cut_changes_nothing(rate, ratio, length, cuts):
    samples = np.random.default_rng(length).integers(-32768, 32768, length).astype(np.int16)
    whole = Stretcher(rate, ratio).convert(samples.tobytes(), last=True)
    assert len(whole) == 2 * round(length / ratio)
    assert np.array_equal(stretched(samples, ratio, cuts, rate), np.frombuffer(whole, np.int16))


@pytest.mark.parametrize("pitch", [70, 123, 310])
@pytest.mark.parametrize("ratio", RATIOS)
def test_a_vowel_keeps_its_pitch_and_gains_no_roughness(ratio, pitch):
    result = stretched(vowel(pitch, 2), ratio)[RATE // 10 :][: RATE // 3]
    power = abs(np.fft.rfft(result * np.hanning(len(result)))) ** 2
    hertz = np.fft.rfftfreq(len(result), 1 / RATE)
    between_harmonics = abs(hertz - pitch * (hertz / pitch).round()) > 12
    assert hertz[power.argmax()] == pytest.approx(pitch, abs=3)
    assert power[between_harmonics].sum() < 0.003 * power.sum()


@pytest.mark.parametrize("ratio", RATIOS)
def test_a_sound_comes_when_the_ratio_says_so_that_timestamps_can_follow(ratio):
    samples = np.concatenate((np.zeros(3 * RATE), vowel(120, 0.4), np.zeros(RATE)))
    heard = np.flatnonzero(abs(stretched(samples, ratio)) > 3000) / RATE
    assert [heard[0], heard[-1]] == pytest.approx([3 / ratio, 3.4 / ratio], abs=0.03 / min(ratio, 1))


@pytest.mark.parametrize("ratio", RATIOS)
def test_both_ends_are_the_inputs_own(ratio):
    samples = vowel(120)[50:-50].round()
    result = stretched(samples, ratio)
    assert np.allclose(result[:5], samples[:5], atol=200)
    assert np.allclose(result[-5:], samples[-5:], atol=200)


@pytest.mark.parametrize("ratio", RATIOS)
def test_little_is_held_back_and_little_is_kept(ratio):
    stretcher, given_samples = Stretcher(RATE, ratio), 0
    for seconds in range(1, 4):
        given_samples += len(stretcher.convert(vowel(120).astype(np.int16).tobytes())) // 2
        assert seconds / ratio - given_samples / RATE < 0.05 / min(ratio, 1)
        assert len(stretcher._held) < RATE / 3
