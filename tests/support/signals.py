import numpy as np


def samples(pcm):
    return np.frombuffer(pcm, np.int16) / 32767


def snr_db(actual, expected):
    actual, expected = np.asarray(actual, np.float64), np.asarray(expected, np.float64)
    assert actual.shape == expected.shape
    return 10 * np.log10(np.sum(expected**2) / (np.sum((actual - expected) ** 2) + 1e-30))


def level_db(signal):
    return 10 * np.log10(np.mean(signal**2))
