"""Changes the volume of 16-bit audio that comes in chunks, without clipping. Where it is cut changes nothing.

The gain falls over the block before a peak that would pass the ceiling, and recovers slowly enough not to follow the
voice's own waveform.
"""

import math

import numpy as np
from numpy.typing import NDArray

CEILING = 29_200  # 1 dB under full scale, which leaves room for a resampler's or a codec's overshoot
BLOCK_SECONDS = 0.005
# Cuts in gain are whole steps of a hundredth of a decibel, so that rounding cannot depend on the chunks.
_STEPS_PER_NEPER = 2000 / math.log(10)
_RECOVERY_STEPS = 30  # in each block: 60 dB a second


class Limiter:
    """For one phrase."""

    def __init__(self, sample_rate: int, gain: float) -> None:
        self._gain, self._block = gain, round(BLOCK_SECONDS * sample_rate)
        self._ramp = np.arange(self._block, dtype=np.float32) / np.float32(self._block)
        self._held = b""
        self._cut = 0  # in the last block that was given out

    def convert(self, pcm: bytes, last: bool = False) -> bytes:
        """Above a gain of 1, it holds back less than two blocks until the `last` chunk."""
        if self._gain <= 1:
            return _as_pcm(np.frombuffer(pcm, np.int16) * np.float32(self._gain))
        pcm, block_bytes = self._held + pcm, 2 * self._block
        padded = pcm + bytes(-len(pcm) % block_bytes + block_bytes) if last else pcm
        ready = len(padded) // block_bytes - 1  # a block's gain depends on the one after it
        self._held = pcm[max(ready, 0) * block_bytes :]
        if ready <= 0:
            return b""
        blocks = np.frombuffer(padded, np.int16, (ready + 1) * self._block).astype(np.float32).reshape(ready + 1, -1)
        edges = self._gains_between(abs(blocks).max(1))[:, None]
        return _as_pcm(blocks[:-1] * (edges[:-1] + (edges[1:] - edges[:-1]) * self._ramp))[: len(pcm)]

    def _gains_between(self, peaks: NDArray[np.float32]) -> NDArray[np.float32]:
        """The gain at the start of each block, which suits the block before it too."""
        needed = np.ceil(_STEPS_PER_NEPER * np.log(np.maximum(peaks.astype(float) * self._gain / CEILING, 1)))
        recovered = _RECOVERY_STEPS * np.arange(len(peaks) + 1)
        cuts = np.maximum.accumulate(np.concatenate(([self._cut], needed)) + recovered) - recovered
        self._cut = int(cuts[-2])
        return np.asarray(self._gain * np.exp(-np.maximum(cuts[:-1], cuts[1:]) / _STEPS_PER_NEPER), np.float32)


def _as_pcm(samples: NDArray[np.floating]) -> bytes:
    return samples.round(out=samples).astype(np.int16).tobytes()
