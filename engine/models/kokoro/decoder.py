"""Frames, with their pitch and energy, to a waveform."""

import torch
from torch import Tensor

from evenvox.engine.kernels.choice import Kernels
from evenvox.engine.kernels.conv import matmul_conv
from evenvox.engine.kernels.layers import Weights, aligned
from evenvox.engine.kernels.spans import Spans
from evenvox.engine.kernels.twins import Twins
from evenvox.engine.models.kokoro.fourier import LEAD, ROWS_PER_FRAME, Bases, analyse, synthesize
from evenvox.engine.models.kokoro.generator import Generator
from evenvox.engine.models.kokoro.layers import Block, StyleBank, Styling
from evenvox.engine.models.kokoro.source import Harmonics, excite
from evenvox.engine.runtime import Runtime


class Decoder:
    def __init__(self, weights: Weights, kernels: Kernels, runtime: Runtime) -> None:
        halved, bank = weights.as_type(runtime.half), StyleBank()
        self._curve_convs = [weights.conv(f"{curve}_conv") for curve in ("F0", "N")]
        self._reminder = halved.conv("asr_res.0")
        self._enter = Block(halved.under("encode"), bank, kernels)
        self._blocks = [Block(block, bank, kernels) for block in halved.each("decode")]
        self._generator = Generator(halved.under("generator"), bank, kernels)
        self._styles = bank.projection(kernels)
        self.harmonics, self._bases = Harmonics.of(weights.under("generator.m_source")), Bases.on(runtime.device)
        self.excite, self.analyse, self._synthesize = excite, analyse, synthesize
        if runtime.compiled:
            from evenvox.engine.models.kokoro import triton_signal

            self.excite, self.analyse = Twins(triton_signal.excite, excite), Twins(triton_signal.analyse, analyse)
            self._synthesize = Twins(triton_signal.synthesize, synthesize)

    def __call__(self, sounds: Tensor, curves: Tensor, styles: Tensor, seeds: Tensor, spans: Spans) -> Tensor:
        """`sounds` [frames, WIDTH] and `curves` [2 * frames, 2] to float32 [frames, SAMPLES_PER_FRAME]."""
        styling = Styling(spans, self._styles(styles))
        gaps, mask = ~spans.mask(2)[:, None], spans.mask(ROWS_PER_FRAME, LEAD)
        curves = curves.masked_fill(gaps, 0)
        by_frame = [
            matmul_conv(curve, conv, stride=2).to(sounds.dtype)
            for curve, conv in zip(curves.split(1, 1), self._curve_convs, strict=True)
        ]
        x = self._enter(aligned(torch.cat([sounds, *by_frame], 1)), styling)
        reminder = aligned(torch.cat([matmul_conv(sounds, self._reminder), *by_frame], 1))
        for block in self._blocks:
            x = block(torch.cat([x, reminder], 1), styling)

        excitation = self.analyse(self._bases, self.excite(self.harmonics, curves[:, 0], seeds, spans), spans, x.dtype)
        spectra = self._generator(x.masked_fill_(gaps, 0), excitation, styling, mask)
        return self._synthesize(self._bases, spectra, mask).view(len(sounds), -1)
