"""`speed` for the models that predict each token's frames."""

import math

import numpy as np
from numpy.typing import NDArray

CLEAR_SPEEDS = (0.5, 1.25)  # past these, Whisper understands stretched speech better than Piper's or Kokoro's own


def at_speed(frames: NDArray[np.int64], speed: float) -> NDArray[np.int64]:
    """Most tokens have a frame or two, so rounding each would miss `speed` by far. Here their total is exact.

    Faster speech stays clearer if only long tokens are shortened, so none loses its last frame.
    """
    if speed == 1:
        return frames
    kept = int(speed > 1)
    weights = (frames - kept).cumsum()
    if not weights.any():
        return frames
    ends = weights * max(math.ceil(frames.sum() / speed) - kept * len(frames), 0) // weights[-1]
    scaled: NDArray[np.int64] = np.diff(ends, prepend=0) + kept
    return scaled
