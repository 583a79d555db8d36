"""What `layer` computes, on our own kernels: a small one between each product and the next."""

from typing import Any, NamedTuple

import torch
import triton
from torch import Tensor

from evenvox.engine.autoregressive.layer import Layer
from evenvox.engine.autoregressive.matrices import Fp8, Full, Int4, Matrix
from evenvox.engine.autoregressive.rounding import GROUP
from evenvox.engine.autoregressive.triton_between import feed_kernel, norm_kernel, rotate_kernel


class Input(NamedTuple):
    """Of a product, in its matrix's format."""

    values: Tensor
    peaks: Tensor | None = None
    gains: Tensor | None = None


class Product(NamedTuple):
    parts: Tensor
    """[rows, splits, outputs], still to be summed, and multiplied by the peaks."""
    row_peaks: Tensor | None = None
    column_peaks: Tensor | None = None


class FusedLayers:
    def __init__(self, kind: torch.dtype, early: bool) -> None:
        self._kind, self._early = kind, early

    def first(self, layer: Layer, x: Tensor, rotation: Tensor) -> Tensor:
        _, normed = self._norm(x, None, layer.attention_norm, layer.epsilon, layer.qkv)
        return self._rotate(layer, self._multiply(layer.qkv, normed), rotation)

    def between(
        self, layer: Layer, following: Layer, x: Tensor, attended: Tensor, rotation: Tensor
    ) -> tuple[Tensor, Tensor]:
        x, normed = self._norm(*self._mlp(layer, x, attended), following.attention_norm, layer.epsilon, following.qkv)
        return x, self._rotate(following, self._multiply(following.qkv, normed), rotation)

    def last(self, layer: Layer, norm: Tensor, x: Tensor, attended: Tensor) -> Tensor:
        return self._norm(*self._mlp(layer, x, attended), norm, layer.epsilon, None)[1].values

    def _mlp(self, layer: Layer, x: Tensor, attended: Tensor) -> tuple[Tensor, Product]:
        """The residual stream, and what is still to be added to it."""
        fed = Input(attended)
        if not isinstance(layer.attended, Full):
            fed = self._feed(Product(attended[:, None]), layer.attended, gated=False)
        x, normed = self._norm(x, self._multiply(layer.attended, fed), layer.mlp_norm, layer.epsilon, layer.gate_up)
        inner = self._feed(self._multiply(layer.gate_up, normed), layer.down, gated=True)
        return x, self._multiply(layer.down, inner)

    def _multiply(self, matrix: Matrix, x: Input) -> Product:
        if isinstance(matrix, Int4):
            return Product(matrix.parts(x.values))
        if isinstance(matrix, Fp8):
            return Product(matrix.unscaled(x.values, self._kind)[:, None], x.peaks, matrix.peaks)
        return Product(matrix(x.values)[:, None])

    def _input(self, like: Tensor, width: int, matrix: Matrix | None) -> Input:
        rows = len(like)
        if isinstance(matrix, Fp8):
            return Input(matrix.values.new_empty(rows, width), matrix.peaks.new_empty(rows))
        if isinstance(matrix, Int4):
            return Input(like.new_empty(rows, GROUP * len(matrix.words), dtype=self._kind), None, matrix.gains)
        return Input(like.new_empty(rows, width, dtype=self._kind))

    def _norm(
        self, x: Tensor, added: Product | None, weight: Tensor, epsilon: float, following: Matrix | None
    ) -> tuple[Tensor, Input]:
        rows, width = x.shape
        out, summed = self._input(x, width, following), torch.empty_like(x)
        block = triton.next_power_of_2(padded := out.values.shape[1])
        norm_kernel[(rows,)](
            *(added or (None, None, None)), *out, x, summed, weight, *(added.parts.shape[1:] if added else (0, 0)),
            width, padded, epsilon, **self._settings(block), BLOCK=block,
        )  # fmt: skip
        return summed, out

    def _feed(self, product: Product, following: Matrix, gated: bool) -> Input:
        width = following.shape[1]
        out = self._input(product.parts, width, following)
        rows, padded = out.values.shape
        block = 1024 if out.peaks is None else triton.next_power_of_2(width)  # a peak is of a whole row
        feed_kernel[rows, triton.cdiv(padded, block)](
            *product, *out, *product.parts.shape[1:], width, padded, gated, **self._settings(block), BLOCK=block
        )
        return out

    def _rotate(self, layer: Layer, product: Product, rotation: Tensor) -> Tensor:
        heads, (rows, splits, stride) = layer.heads, product.parts.shape
        count, block = heads.queries + 2 * heads.kv, 1024 // heads.width
        out = product.parts.new_empty(rows, count, heads.width)
        rotate_kernel[rows, triton.cdiv(count, block)](
            *product, out, rotation, layer.head_norms and layer.head_norms.gains,
            splits, stride, count, count - heads.kv, heads.width // 2, layer.epsilon,
            **self._settings(512), BLOCK_HEADS=block,
        )  # fmt: skip
        return out

    def _settings(self, block: int) -> dict[str, Any]:
        warps = min(max(block // 256, 1), 16)
        return {"EARLY": self._early, "launch_pdl": self._early, "num_warps": warps, "enable_fp_fusion": True}
