"""How long each token lasts, and how much of the silence around a segment is kept."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evenvox.engine.models.common.speed import at_speed
from evenvox.engine.models.kokoro.layout import MAX_FRAMES, SAMPLE_RATE, SAMPLES_PER_FRAME

# The model silences about eight frames at each end whatever they hold, so shortening the opening pad, or the closing
# mark and pad, would swallow a word. The last phoneme is scaled apart, because most of its frames are silence too.
SCALED = (slice(1, -3), slice(-3, -2))
EARLY_FRAMES = 2  # the model sounds each token this long before its own frames
AUDIBLE = 100  # of 32,767, which is -50 dBFS
LEAD_SECONDS = 0.02
TAIL_SECONDS = 0.2  # a pause between clauses; the text reader adds to it between sentences


def whole_frames(predicted: NDArray[np.float32], speed: float) -> NDArray[np.int64]:
    """Each token's frames. At speed 1 they are rounded as in training."""
    frames: NDArray[np.int64] = np.fmax(predicted.round(), 1).astype(np.int64)
    unscaled = frames[0] + frames[-2:].sum()
    speed = max(speed, (frames.sum() - unscaled) / (MAX_FRAMES - unscaled - len(SCALED)))
    for tokens in SCALED:
        frames[tokens] = at_speed(frames[tokens], speed)
    return frames


class Trimmed(NamedTuple):
    pcm: NDArray[np.int16]
    token_ends: NDArray[np.int64]
    """In samples."""


def trim(pcm: NDArray[np.int16], frames: NDArray[np.int64], speed: float) -> Trimmed:
    """Without the silence that the model puts first, and with only a short pause at the end."""
    audible = np.abs(pcm) > AUDIBLE
    first, last = int(audible.argmax()), audible.tobytes().rfind(1) + 1 or len(pcm)
    start = max(first - round(LEAD_SECONDS * SAMPLE_RATE), 0)
    end = min(last + round(TAIL_SECONDS / speed * SAMPLE_RATE), len(pcm))
    token_ends = ((frames.cumsum() - EARLY_FRAMES) * SAMPLES_PER_FRAME).clip(first, last)
    token_ends[-1] = end
    return Trimmed(pcm[start:end], token_ends - start)
