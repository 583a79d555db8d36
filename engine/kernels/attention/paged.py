"""One layer's keys and values, in pages. A *cell* is one position of one page."""

from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from evenvox.engine.runtime import Runtime

NARROW_TYPES = {"fp8": torch.float8_e4m3fn, "int8": torch.int8, "k8v4": torch.int8}
LARGEST = {torch.float8_e4m3fn: 448.0, torch.int8: 127.0}
LEAST_PEAK = 1e-4


class Paged(NamedTuple):
    values: Tensor
    """[pages, 2 * kv heads, page size, width], so that what one program reads of a page is contiguous."""
    peaks: Tensor | None = None
    """For 8-bit values, [pages, 2 * kv heads, page size]: the magnitude that the type's largest number stands for."""
    nibbles: Tensor | None = None
    """4-bit values, [pages, kv heads, page size, width / 2], which leave only the keys in `values`.

    Each is the high half of an int8, and is read back with 8 as its low half. Even channels are a byte's low nibbles.
    """

    @classmethod
    def empty(cls, shape: tuple[int, int, int, int], runtime: Runtime) -> "Paged":
        narrow_type = NARROW_TYPES.get(runtime.tuning.kv_cache)
        empty = partial(torch.empty, dtype=narrow_type or runtime.half, device=runtime.device)
        peaks = empty(shape[:3], dtype=runtime.half).zero_() if narrow_type else None
        if runtime.tuning.kv_cache != "k8v4":
            return cls(empty(shape), peaks)
        pages, heads, size, width = shape
        return cls(empty(pages, heads // 2, size, width), peaks, empty(pages, heads // 2, size, width // 2))

    @property
    def page_size(self) -> int:
        return self.values.shape[2]

    @property
    def kv_heads(self) -> int:
        return self.values.shape[1] // (2 if self.nibbles is None else 1)

    @property
    def largest(self) -> float:
        """The number that a peak stands for."""
        return LARGEST.get(self.values.dtype, 1.0)

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in self if part is not None)

    def encode(self, kv: Tensor) -> "Paged":
        """[n, 2 * kv heads, width] as `write` takes it."""
        if self.peaks is None:
            return Paged(kv)
        peaks = kv.abs().amax(2).clamp(min=LEAST_PEAK)
        scaled = kv * (self.largest / peaks.float())[..., None]
        if self.nibbles is not None:
            keys, values = scaled.chunk(2, 1)
            levels = values.floor().to(torch.int8)
            return Paged(keys.round().to(torch.int8), peaks, levels[..., ::2] >> 4 & 15 | levels[..., 1::2] & -16)
        return Paged((scaled if self.values.is_floating_point() else scaled.round()).to(self.values.dtype), peaks)

    def write(self, pages: Tensor, offsets: Tensor, encoded: "Paged") -> None:
        # As whole words, since indexing costs the same for each element whatever its size.
        self.values.view(torch.int64)[pages, :, offsets] = encoded.values.view(torch.int64)
        if self.peaks is not None and encoded.peaks is not None:
            self.peaks[pages, :, offsets] = encoded.peaks
        if self.nibbles is not None and encoded.nibbles is not None:
            self.nibbles.view(torch.int64)[pages, :, offsets] = encoded.nibbles.view(torch.int64)

    def read(self, pages: Tensor, offsets: Tensor) -> Tensor:
        """[..., 2 * kv heads, width] at full precision."""
        values = self.values[pages, :, offsets]
        if self.peaks is None:
            return values
        if self.nibbles is not None:
            pairs = self.nibbles[pages, :, offsets]
            values = torch.cat([values, torch.stack([pairs * 16, pairs & -16], -1).flatten(-2) | 8], -2)
        steps = self.peaks[pages, :, offsets].float() / self.largest
        return (values.float() * steps[..., None]).to(self.peaks.dtype)
