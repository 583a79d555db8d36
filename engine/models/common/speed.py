"""`speed` for the models that predict each token's frames."""

import math

import numpy as np
from numpy.typing import NDArray


def at_speed(frames: NDArray[np.int64], speed: float) -> NDArray[np.int64]:
    """Most tokens have a frame or two, so rounding each would miss `speed` by far. Here their total is exact."""
    if speed == 1 or not len(frames):
        return frames
    total = math.ceil(frames.sum() / speed)
    # Faster speech stays clearer if long tokens are shortened before any token loses its last frame.
    kept = int(speed > 1 and total > len(frames))
    weights = (frames - kept if total > len(frames) else np.ones_like(frames)).cumsum()
    ends = weights * (total - kept * len(frames)) // weights[-1]
    scaled: NDArray[np.int64] = np.diff(ends, prepend=0) + kept
    return scaled
