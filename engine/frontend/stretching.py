"""Changes the tempo of 16-bit audio that comes in chunks, and keeps its pitch. Where it is cut changes nothing.

Each hop of output fades from the audio that would have come next into the audio that is most like it, near where the
tempo says that the input has got to (WSOLA). FFmpeg's `atempo` is about as clear and as quick, but it misses
the length by up to 0.2 s, and through PyAV each phrase would leave 150 kB for the garbage collector.
"""

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float64]  # in which sums of products are exact, so that rounding cannot change a match

HOP_SECONDS = 0.02
SEARCH_SECONDS = 0.015  # a period of the deepest voice
COARSE_RATE = 4000  # a match is found at about this rate, and then refined


class Stretcher:
    """For one phrase. A `ratio` above 1 is faster. Positions count input samples."""

    def __init__(self, sample_rate: int, ratio: float) -> None:
        self._ratio, self._stride = ratio, sample_rate // COARSE_RATE
        self._hop = round(HOP_SECONDS * sample_rate / self._stride) * self._stride
        self._search = round(SEARCH_SECONDS * sample_rate / self._stride) * self._stride
        self._held: Samples = np.zeros(0)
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
        starts = np.array(self._matches(firsts.tolist()))
        self._hops, self._next = self._hops + len(firsts), int(starts[-1]) + self._hop
        hops = np.lib.stride_tricks.sliding_window_view(self._held, self._hop)
        return _faded(hops[starts[:-1] + self._hop], hops[starts[1:]])

    def _matches(self, firsts: list[int]) -> list[int]:
        """Where the latest hop began, and where each new one does."""
        held, hop, stride = self._held, self._hop, self._stride
        coarse = held[: len(held) // stride * stride].reshape(-1, stride) @ np.ones(stride)
        width, places = hop // stride, self._search // stride
        starts = [self._next - hop]
        for first in firsts:
            after, first = starts[-1] + hop, first // stride
            wanted, rest = divmod(after, stride)
            # Not divided by loudness: favouring louder audio leaves fast speech clearer.
            likeness = np.correlate(coarse[first : first + places + width - 1], coarse[wanted : wanted + width])
            near = max((first + int(likeness.argmax()) - 1) * stride + rest + 1, 0)
            likeness = np.correlate(held[near : near + 2 * stride - 2 + hop], held[after : after + hop])
            starts.append(near + int(likeness.argmax()))
        return starts

    def _ending(self, samples: int) -> bytes:
        """Fades into the input's own end, so that none of it is lost and the next phrase follows on."""
        padded = np.concatenate((np.zeros(samples), self._held, np.zeros(samples)))
        return _faded(padded[samples + self._next :][:samples], padded[len(self._held) :][:samples])


def _faded(old: Samples, new: Samples) -> bytes:
    mixed: Samples = old + (new - old) * np.linspace(0, 1, old.shape[-1])
    return mixed.round().astype(np.int16).tobytes()
