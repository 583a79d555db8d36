import numpy as np
import pytest

from evenvox.engine.frontend.resampling import resampler

PEAK = 30_000
USUAL = [(22050, 24000), (22050, 8000), (22050, 32000), (22050, 44100), (24000, 22050), (24000, 8000), (16000, 48000)]
RATES = [*USUAL, (22050, 47999), (24000, 8001)]


def tone(hertz, rate, samples):
    return PEAK * np.sin(2 * np.pi * hertz * np.arange(samples) / rate)


def converted(samples, rates, cuts=(), stream=None):
    stream = stream or resampler(*rates)
    pcm = b"".join(stream.convert(chunk.tobytes()) for chunk in np.split(samples.round().astype(np.int16), cuts))
    return np.frombuffer(pcm + stream.convert(b"", last=True), np.int16).astype(float)


def decibels(samples):
    """Relative to the tone, and away from the ends, where it starts and stops abruptly."""
    return 20 * np.log10(np.sqrt(2 * np.mean(samples[500:-500] ** 2)) / PEAK + 1e-12)


@pytest.mark.parametrize("rates", RATES)
def test_a_tone_up_to_nine_tenths_of_nyquist_keeps_its_level_and_time(rates):
    for hertz in np.linspace(50, 0.45 * min(rates), 12):
        result = converted(tone(hertz, rates[0], rates[0]), rates)
        assert len(result) == rates[1]
        assert decibels(result - tone(hertz, rates[1], rates[1])) < (-75 if rates in USUAL else -55)


@pytest.mark.parametrize("rates", [rates for rates in RATES if 1.1 * rates[1] < rates[0]])
def test_a_tone_too_high_for_the_new_rate_is_80_decibels_down(rates):
    for hertz in np.linspace(0.55 * rates[1], 0.499 * rates[0], 40):
        assert decibels(converted(tone(hertz, rates[0], rates[0] // 2), rates)) < -80


@pytest.mark.parametrize("rates", RATES)
def test_cutting_and_reuse_change_only_rounding(rates):
    chance = np.random.default_rng(0)
    noise, stream = chance.normal(0, 4000, 100_000), resampler(*rates)
    whole = converted(noise, rates, stream=stream)
    cuts = [0, 1, 2, 2, *sorted(chance.integers(3, 20_000, 60))]
    assert np.abs(converted(noise, rates, cuts, stream) - whole).max() <= 1


@pytest.mark.parametrize("rates", RATES)
def test_even_the_shortest_audio_keeps_its_length(rates):
    for count in (0, 1, 7, 147, 441, 1000):
        assert abs(len(converted(np.ones(count), rates)) - count * rates[1] / rates[0]) <= 0.5


@pytest.mark.parametrize("rates", USUAL)
def test_at_most_30_milliseconds_are_held_back(rates):
    stream = resampler(*rates)
    samples = np.cumsum([len(stream.convert(bytes(2 * 100))) // 2 for _ in range(50)])
    assert (np.arange(1, 51) * 100 / rates[0] - samples / rates[1]).max() < 0.03


def test_overshoot_is_clipped_and_does_not_wrap_around():
    assert converted(np.full(2000, 32767.0), (22050, 24000)).min() > 0
