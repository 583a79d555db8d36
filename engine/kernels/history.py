"""Convolution over streams that arrive in pieces, packed end to end.

Every layer makes one row for each row that it is given, by answering late: a layer that reads `n` frames ahead puts
out frame `t - n` at time `t`. So one timeline describes a batch to all layers, however deep, and a stream is flushed
by running it on past its end.

A timeline is int32 [rows, 5]. Each row holds its `time`, counted from the start of its stream; the stream's `slot`;
the times at which its piece `start`s and `end`s; and the stream's `length` so far. A row of zeros is padding.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from evenvox.engine.kernels.conv import shifted
from evenvox.engine.kernels.layers import LayerNorm

TIMELINE_COLUMNS = 5


def timeline_of(pieces: NDArray[np.int32], rows: int) -> NDArray[np.int32]:
    """Pack `pieces`, each a row of slot, start, end and length, and pad them to `rows`."""
    _, starts, ends, _ = pieces.T
    sizes = ends - starts
    used = sizes.sum()
    timeline = np.zeros((rows, TIMELINE_COLUMNS), np.int32)
    timeline[:used, 0] = np.arange(used) + np.repeat(ends - sizes.cumsum(), sizes)
    timeline[:used, 1:] = np.repeat(pieces, sizes, axis=0)
    return timeline


class History(NamedTuple):
    """One layer's latest input from every stream."""

    rings: Tensor
    """[slots * span + 1, channels]: a ring for each slot, indexed by time, and a spare row."""
    span: int
    dilation: int
    delay: Tensor
    """[1]: the frames by which the input is late. A tensor, so that layers share compiled code."""

    @property
    def lags(self) -> range:
        """How far back in time each tap reads, from the first to the last."""
        return range(self.span, -1, -self.dilation)

    def exists(self, timeline: Tensor, lag: int) -> Tensor:
        """[rows, 1]: whether the input of `lag` frames ago lay within its stream."""
        time, _, _, _, length = timeline.unbind(1)
        frame = time - lag - self.delay
        return ((frame >= 0) & (frame < length))[:, None]

    def taps(self, x: Tensor, timeline: Tensor) -> list[Tensor]:
        """What each tap reads, shaped like the new input `x`, with zeros beyond both ends of a stream."""
        return [self._tap(x, timeline, lag) for lag in self.lags]

    def _tap(self, x: Tensor, timeline: Tensor, lag: int) -> Tensor:
        if lag:
            time, slot, start, _, _ = timeline.unbind(1)
            is_new = time - lag >= start
            # New rows all load row 0, which stays in the cache.
            rows = torch.where(is_new, 0, slot * self.span + (time - lag) % self.span)
            x = torch.where(is_new[:, None], shifted(x, -lag), self.rings[rows].to(x.dtype))
        # Selected rather than multiplied, so that slots need no clearing, even of NaNs.
        return torch.where(self.exists(timeline, lag), x, 0)


class Filter(NamedTuple):
    """A convolution of each channel by itself, then a norm."""

    taps: Tensor
    """[taps, channels]"""
    bias: Tensor
    norm: LayerNorm
    offset: Tensor
    """For the input, which goes on as a residual."""


Remember = Callable[[History, Tensor, Tensor], None]
Spread = Callable[[History, Tensor, Tensor], Tensor]
Filtered = Callable[[History, Tensor, Tensor, Filter], tuple[Tensor, Tensor]]


def spread(history: History, x: Tensor, timeline: Tensor) -> Tensor:
    """[rows, taps * channels], in the type of the rings."""
    return torch.cat(history.taps(x.to(history.rings.dtype), timeline), 1)


def filtered(history: History, x: Tensor, timeline: Tensor, by: Filter) -> tuple[Tensor, Tensor]:
    """The output in the type of the rings, and the input, which is as late, plus the offset."""
    taps = history.taps(x, timeline)
    summed = sum((tap * weight for tap, weight in zip(taps, by.taps, strict=True)), by.bias)
    return by.norm(summed).to(history.rings.dtype), taps[len(taps) // 2] + by.offset


def remember(history: History, x: Tensor, timeline: Tensor) -> None:
    """Keep the end of each piece of `x`, over what its taps have just read. Running on past `length` keeps nothing."""
    rings, span = history.rings, history.span
    time, slot, _, _, length = timeline.unbind(1)
    rows = torch.where((time >= length - span) & (time < length), slot * span + time % span, len(rings) - 1)
    rings.index_copy_(0, rows.long(), x.to(rings.dtype))
