"""A stack of layers for a few rows, at five kernels a layer."""

from collections.abc import Sequence

from torch import Tensor

from evenvox.engine.autoregressive.layers.layer import Layer
from evenvox.engine.autoregressive.layers.triton_few_heads import attend
from evenvox.engine.autoregressive.layers.triton_few_rows import Residual, added_product, begin, end, normed_product
from evenvox.engine.autoregressive.weights.matrices import Full, Matrix
from evenvox.engine.kernels.attention import Paged


class FewLayers:
    """`norm` is the one after the last layer. Each of `caches` is a layer's [pages, 2 * kv heads, page size, width]."""

    def __init__(self, layers: Sequence[Layer], norm: Tensor, rotations: Tensor, early: bool) -> None:
        self._layers, self._rotations, self._early = layers, rotations, early
        self._norms, self._epsilon = [*(layer.attention_norm for layer in layers), norm], layers[0].epsilon

    def step(self, embeddings: Tensor, caches: list[Paged], pages: Tensor, positions: Tensor) -> Tensor:
        """The final hidden states of one decode step."""
        residual = self._through(embeddings.contiguous(), None, [each.values for each in caches], pages, [positions])
        return end(residual, self._norms[-1], self._epsilon, self._early)

    def logits(
        self, table: Tensor, chosen: Tensor | None, caches: Sequence[Tensor], positions: Sequence[int], head: Matrix
    ) -> Tensor:
        """Of sequences with a page each, whose inputs at each position in turn are `table` or its `chosen` rows."""
        residual = self._through(table, chosen, caches, None, positions)
        return normed_product(residual, self._epsilon, _weight(head), False, self._early)

    def _through(
        self,
        table: Tensor,
        chosen: Tensor | None,
        caches: Sequence[Tensor],
        pages: Tensor | None,
        turns: Sequence[Tensor | int],
    ) -> Residual:
        early, epsilon = self._early, self._epsilon
        residual = begin(table, chosen, self._norms[0], early)
        for layer, cache, following in zip(self._layers, caches, self._norms[1:], strict=True):
            qkv = normed_product(residual, epsilon, _weight(layer.qkv), False, early)
            attended = qkv.new_empty(len(qkv), layer.heads.queries * layer.heads.width)
            for positions, own, out in zip(turns, qkv.chunk(len(turns)), attended.chunk(len(turns)), strict=True):
                attend(own, layer.head_norms, self._rotations, cache, pages, positions, out, early)
            residual = added_product(attended, _weight(layer.attended), residual, layer.mlp_norm, early, hurry=True)
            inner = normed_product(residual, epsilon, _weight(layer.gate_up), True, early)
            residual = added_product(inner, _weight(layer.down), residual, following, early)
        return residual


def _weight(matrix: Matrix) -> Tensor:
    assert isinstance(matrix, Full)
    return matrix.weight
