"""What `layer` computes, on our own kernels: a small one between each product and the next."""

from typing import Any, NamedTuple

import torch
import triton
from torch import Tensor

from evenvox.engine.autoregressive.layers import lone_layer, triton_product
from evenvox.engine.autoregressive.layers.layer import Layer
from evenvox.engine.autoregressive.layers.triton_between import feed_kernel, norm_kernel, rotate_kernel
from evenvox.engine.autoregressive.weights.matrices import Fp8, Full, Int4, Matrix
from evenvox.engine.autoregressive.weights.rounding import GROUP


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
    needs_gate: bool = False


class FusedLayers:
    def __init__(self, kind: torch.dtype, has_tensor_cores: bool, early: bool) -> None:
        self._kind, self._has_tensor_cores, self._early = kind, has_tensor_cores, early

    def first(self, layer: Layer, x: Tensor, rotation: Tensor) -> Tensor:
        _, normed = self._norm(x, None, layer.attention_norm, layer.epsilon, layer.qkv)
        return self._rotate(layer, self._multiply(layer.qkv, normed), rotation)

    def between(
        self, layer: Layer, following: Layer, x: Tensor, attended: Tensor, rotation: Tensor
    ) -> tuple[Tensor, Tensor]:
        if self._has_tensor_cores and lone_layer.takes(layer, following, attended):
            return lone_layer.between(layer, following, x, attended, rotation, self._early)
        x, normed = self._norm(*self._mlp(layer, x, attended), following.attention_norm, layer.epsilon, following.qkv)
        return x, self._rotate(following, self._multiply(following.qkv, normed), rotation)

    def last(self, layer: Layer, norm: Tensor, x: Tensor, attended: Tensor) -> Tensor:
        return self._norm(*self._mlp(layer, x, attended), norm, layer.epsilon, None)[1].values

    def _mlp(self, layer: Layer, x: Tensor, attended: Tensor) -> tuple[Tensor, Product]:
        """The residual stream, and what is still to be added to it."""
        mixed = self._multiply(layer.attended, self._feed(Product(attended[:, None]), layer.attended))
        x, normed = self._norm(x, mixed, layer.mlp_norm, layer.epsilon, layer.gate_up)
        inner = self._feed(self._multiply(layer.gate_up, normed, gated=True), layer.down)
        return x, self._multiply(layer.down, inner)

    def _multiply(self, matrix: Matrix, x: Input, gated: bool = False) -> Product:
        if isinstance(matrix, Int4):
            return Product(matrix.parts(x.values, self._early), needs_gate=gated)
        assert isinstance(matrix, Fp8 | Full)
        weight, peaks = (matrix.values, matrix.peaks) if isinstance(matrix, Fp8) else (matrix.weight, None)
        if self._beats_cublas(len(x.values), weight):
            return Product(triton_product.product(x.values, weight, (x.peaks, peaks), self._kind, gated, self._early))
        whole = matrix.unscaled(x.values, self._kind) if isinstance(matrix, Fp8) else matrix(x.values)
        return Product(whole[:, None], x.peaks, peaks, gated)

    def _beats_cublas(self, rows: int, weight: Tensor) -> bool:
        most = 128 if weight.itemsize == 1 or min(weight.shape) <= 1024 else 64
        return self._has_tensor_cores and rows <= most and not any(size % triton_product.WHOLE for size in weight.shape)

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
            *(added[:3] if added else [None] * 3), *out, x, summed, weight,
            *(added.parts.shape[1:] if added else (0, 0)), width, padded, epsilon, **self._settings(block), BLOCK=block,
        )  # fmt: skip
        return summed, out

    def _feed(self, product: Product, following: Matrix) -> Input:
        assert isinstance(following, Full | Fp8 | Int4)
        if isinstance(following, Full) and not product.needs_gate:  # nothing is left to do
            return Input(product.parts[:, 0])
        width = following.shape[1]
        out = self._input(product.parts, width, following)
        rows, padded = out.values.shape
        block = 1024 if out.peaks is None else triton.next_power_of_2(width)  # a peak is of a whole row
        feed_kernel[rows, triton.cdiv(padded, block)](
            *product[:3], *out, *product.parts.shape[1:], width, padded, product.needs_gate,
            **self._settings(block), BLOCK=block,
        )  # fmt: skip
        return out

    def _rotate(self, layer: Layer, product: Product, rotation: Tensor) -> Tensor:
        heads, (rows, splits, stride) = layer.heads, product.parts.shape
        count, block = heads.queries + 2 * heads.kv, 1024 // heads.width
        out = product.parts.new_empty(rows, count, heads.width)
        rotate_kernel[rows, triton.cdiv(count, block)](
            *product[:3], out, rotation, layer.head_norms and layer.head_norms.gains,
            splits, stride, count, count - heads.kv, heads.width // 2, layer.epsilon,
            **self._settings(512), BLOCK_HEADS=block,
        )  # fmt: skip
        return out

    def _settings(self, block: int) -> dict[str, Any]:
        warps = min(max(block // 256, 1), 32)
        return {"EARLY": self._early, "launch_pdl": self._early, "num_warps": warps, "enable_fp_fusion": True}
