"""How long each token lasts, and how much of the silence around a segment is kept."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evenvox.engine.models.kokoro.layout import MAX_FRAMES, SAMPLE_RATE, SAMPLES_PER_FRAME

# The other tokens, which are the pads, the closing mark and the phoneme before it, hold the silence at both ends.
SPEECH = slice(1, -3)
EARLY_FRAMES = 2  # the model sounds each token this long before its own frames
AUDIBLE = 100  # of 32,767, which is -50 dBFS
LEAD_SECONDS = 0.02
TAIL_SECONDS = 0.2  # a pause between clauses; the text front end adds to it between sentences


def whole_frames(predicted: NDArray[np.float32], speed: float) -> NDArray[np.int64]:
    """Each token's frames. At speed 1 they are rounded as in training.

    Most tokens have one or two frames, so rounding after scaling would miss `speed` by far. Rounding the running
    total makes it exact.
    """
    frames = np.fmax(predicted.round(), 1).astype(np.float64)
    speed = max(speed, frames.sum() / MAX_FRAMES)
    scaled = frames / speed
    if speed > 1 and len(speech := scaled[SPEECH]):
        # Long tokens give up their frames first, so that none is dropped while there is a frame for each.
        least, spare = min(speech.mean(), 1), frames[SPEECH] - 1
        speech[:] = least + spare * (speech.sum() - least * len(speech)) / max(spare.sum(), 1)
    ends: NDArray[np.int64] = np.floor(scaled.cumsum() + 0.5001).astype(np.int64)  # ties must all go one way
    return np.diff(ends, prepend=0)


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
