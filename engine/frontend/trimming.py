"""Drops the pause that a model leaves after a phrase, where a tag divided the sentence and no pause belongs."""

import numpy as np

AUDIBLE = 200  # of 32,767, which is -44 dBFS
KEPT_SECONDS = 0.03


class Trimmer:
    """For one phrase. Silence is held back until sound follows it, so where the audio is cut changes nothing."""

    def __init__(self, sample_rate: int) -> None:
        self._kept = self._allowed = round(KEPT_SECONDS * sample_rate)
        self._held = b""

    def convert(self, pcm: bytes) -> bytes:
        samples, held = np.frombuffer(pcm, np.int16), self._held + pcm
        if len(audible := np.flatnonzero((samples > AUDIBLE) | (samples < -AUDIBLE))):
            self._allowed = len(self._held) // 2 + int(audible[-1]) + 1 + self._kept
        given, self._held = held[: 2 * self._allowed], held[2 * self._allowed :]
        self._allowed -= len(given) // 2
        return given
