"""Changes the tempo of 16-bit audio that comes in chunks, and keeps its pitch. Where it is cut changes nothing.

Each hop of output fades from the audio that would have come next into the audio that is most like it, near where the
tempo says that the input has got to (WSOLA). FFmpeg's `atempo` is about as clear and as quick, but it misses
the length by up to 0.2 s, and through PyAV each phrase would leave 150 kB for the garbage collector.
"""

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.int16]

HOP_SECONDS = 0.02
SEARCH_SECONDS = 0.015  # a period of the deepest voice
COARSE_RATE = 4000  # a match is found at about this rate, and then refined


class Stretcher:
    """For one phrase. A `ratio` above 1 is faster. Positions count input samples."""

    def __init__(self, sample_rate: int, ratio: float) -> None:
        self._ratio, self._stride = ratio, sample_rate // COARSE_RATE
        self._hop = round(HOP_SECONDS * sample_rate / self._stride) * self._stride
        self._search = round(SEARCH_SECONDS * sample_rate / self._stride) * self._stride
        self._held: Samples = np.zeros(0, np.int16)
        self._held_from = 0  # a multiple of the stride
        self._next = 0  # where the audio given so far would go on, in what is held
        self._hops = 0

    def convert(self, pcm: bytes, last: bool = False) -> bytes:
        """It holds a little back until the `last` chunk, which brings the total to `round(samples / ratio)`."""
        self._held = np.concatenate((self._held, np.frombuffer(pcm, np.int16)))
        due = round((self._held_from + len(self._held)) / self._ratio) - self._hops * self._hop
        # Where each hop's search begins. The last hop or two are left for the ending.
        firsts = self._searched_from(self._hops + np.arange(max(due // self._hop - 1, 0)))
        # A search from any later place would run off the input.
        latest = (len(self._held) - 2 * (self._hop + self._stride) - self._search) // self._stride * self._stride
        if last:
            stretched = self._stretch(firsts.clip(max=latest) if latest >= 0 else firsts[:0])
            return stretched + self._ending(due - len(stretched) // 2)
        stretched = self._stretch(firsts[firsts <= latest])
        # The ending reads up to two hops of output back from the input's end, and the next search may begin earlier.
        spent = max(min(self._next, latest - 2 * self._hop * (int(self._ratio) + 1)), 0)
        spent -= spent % self._stride
        self._held, self._held_from, self._next = self._held[spent:].copy(), self._held_from + spent, self._next - spent
        return stretched

    def _searched_from(self, hops: NDArray[np.int64]) -> NDArray[np.int64]:
        firsts = ((hops + 1) * self._hop * self._ratio - self._hop - self._search / 2).clip(0) // self._stride
        return np.asarray(firsts * self._stride - self._held_from, np.int64)

    def _stretch(self, firsts: NDArray[np.int64]) -> bytes:
        if not len(firsts):
            return b""
        afters = np.array(self._matches(firsts))
        self._hops, self._next = self._hops + len(firsts), int(afters[-1])
        held, hop = self._held, self._hop
        hops: Samples = np.ndarray((len(held) - hop + 1, hop), np.int16, held, strides=held.strides * 2)
        return _faded(hops[afters[:-1]], hops[afters[1:] - hop])

    def _matches(self, firsts: NDArray[np.int64]) -> list[int]:
        """Where the latest hop ended, and where each new one does."""
        hop, stride, after = self._hop, self._stride, self._next
        held = self._held.astype(np.float64)  # in which sums of products are exact, so rounding cannot change a match
        coarse = held[: len(held) // stride * stride].reshape(-1, stride) @ np.ones(stride)
        width, searched, refined = hop // stride, (self._search + hop) // stride - 1, hop + 2 * stride - 2
        afters = [after]
        for first in (firsts // stride).tolist():
            wanted = after // stride
            # Not divided by loudness: favouring louder audio leaves fast speech clearer.
            likeness = np.correlate(coarse[first : first + searched], coarse[wanted : wanted + width])
            near = max(after + (first + int(likeness.argmax()) - wanted - 1) * stride + 1, 0)
            likeness = np.correlate(held[near : near + refined], held[after : after + hop])
            afters.append(after := near + int(likeness.argmax()) + hop)
        return afters

    def _ending(self, samples: int) -> bytes:
        """Fades into the input's own end, so that none of it is lost and the next phrase follows on."""
        padded = np.concatenate((silence := np.zeros(samples, np.int16), self._held, silence))
        return _faded(padded[samples + self._next :][:samples], padded[len(self._held) :][:samples])


def _faded(old: Samples, new: Samples) -> bytes:
    """In place, since it is the passes over memory that take the time."""
    mixed, samples = np.subtract(new, old, dtype=np.float32), old.shape[-1]
    mixed *= np.arange(samples, dtype=np.float32) / max(samples - 1, 1)
    mixed += old
    return mixed.round(out=mixed).astype(np.int16).tobytes()
