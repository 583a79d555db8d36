"""Frames to their pitch and energy."""

import torch
from torch import Tensor

from evenvox.engine.kernels.choice import Kernels
from evenvox.engine.kernels.conv import matmul_conv
from evenvox.engine.kernels.layers import Weights
from evenvox.engine.kernels.spans import Spans
from evenvox.engine.models.kokoro.layers import Block, Lstms, StyleBank, Styling


class ProsodyNetwork:
    def __init__(self, weights: Weights, kernels: Kernels) -> None:
        bank = StyleBank()
        self._lstm = Lstms([weights.under("shared")], kernels)
        self._heads = [
            ([Block(block, bank, kernels) for block in weights.each(curve)], weights.conv(f"{curve}_proj"))
            for curve in ("F0", "N")
        ]
        self._styles = bank.projection(kernels)

    def __call__(self, context: Tensor, styles: Tensor, spans: Spans) -> Tensor:
        """[frames, 2 halves, 2]: pitch in hertz, then energy."""
        shared, styling = self._lstm(spans, context), Styling(spans, self._styles(styles))
        curves = []
        for blocks, leave in self._heads:
            x = shared
            for block in blocks:
                x = block(x, styling)
            curves.append(matmul_conv(x, leave))
        return torch.cat(curves, 1).view(-1, 2, 2)
