"""Text, prosody and audio, each on a lane of its own.

The first two spend their time in LSTM steps, which leave most of a GPU free for the third. Their batches cost little
more than one sentence does, so they are allowed to last longer.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from evenvox.engine.kernels.choice import Kernels
from evenvox.engine.kernels.layers import Weights
from evenvox.engine.kernels.pcm import to_pcm
from evenvox.engine.models.kokoro.decoder import Decoder
from evenvox.engine.models.kokoro.layout import MAX_FRAMES, SAMPLES_PER_FRAME, STYLE_WIDTH, WIDTH
from evenvox.engine.models.kokoro.packed_stage import GAP, Packed, PackedStage
from evenvox.engine.models.kokoro.prosody_network import ProsodyNetwork
from evenvox.engine.models.kokoro.text_network import TextNetwork
from evenvox.engine.runtime import Runtime

RECURRENT_BATCH_SECONDS = 0.016
AUDIO_BATCH_SECONDS = 0.012
BATCH_TOKENS = 2048
BATCH_FRAMES = MAX_FRAMES + GAP


class Encoded(NamedTuple):
    """A row for each token."""

    frames: NDArray[np.float32]
    """Unrounded."""
    context: Tensor
    sounds: Tensor


class TextStage(PackedStage[Encoded]):
    name = "text"
    usual_size = 80

    def __init__(self, weights: Weights, kernels: Kernels, runtime: Runtime) -> None:
        self._network = TextNetwork(weights, kernels)
        self._frames = torch.zeros(BATCH_TOKENS, device=runtime.device)
        self._context = self._frames.new_zeros(BATCH_TOKENS, WIDTH + STYLE_WIDTH)
        self._sounds = self._frames.new_zeros(BATCH_TOKENS, WIDTH, dtype=runtime.half)
        lane = runtime.lane("text", urgent=1)
        super().__init__(runtime, lane, [], BATCH_TOKENS, RECURRENT_BATCH_SECONDS, kernels.can_capture_recurrence)

    def _run(self, batch: Packed) -> None:
        size = len(batch.tokens)
        results = self._network(batch.tokens, batch.prosody_styles, batch.spans)
        self._frames[:size], self._context[:size], self._sounds[:size] = results

    def _collect(self, places: list[slice]) -> Callable[[], list[Encoded]]:
        used = places[-1].stop
        context, sounds = self._context[:used].clone(), self._sounds[:used].clone()
        frames = self.lane.download(self._frames[:used])
        return lambda: [Encoded(frames[place], context[place], sounds[place]) for place in places]


class ProsodyStage(PackedStage[Tensor]):
    """Takes each token's context. Gives [frames, 2 halves, 2], on the device."""

    name = "prosody"
    usual_size = 200

    def __init__(self, weights: Weights, kernels: Kernels, runtime: Runtime) -> None:
        largest = 2 * BATCH_FRAMES
        self._network = ProsodyNetwork(weights.under("predictor"), kernels)
        self._curves = torch.zeros(largest, 2, 2, device=runtime.device)
        context = self._curves.new_zeros(largest, WIDTH + STYLE_WIDTH)
        lane = runtime.lane("prosody", urgent=1)
        super().__init__(runtime, lane, [context], largest, RECURRENT_BATCH_SECONDS, kernels.can_capture_recurrence)

    def _run(self, batch: Packed) -> None:
        (context,) = batch.features
        self._curves[: len(context)] = self._network(context, batch.prosody_styles, batch.spans)

    def _collect(self, places: list[slice]) -> Callable[[], list[Tensor]]:
        curves = self._curves[: places[-1].stop].clone()
        return lambda: [curves[place] for place in places]


class AudioStage(PackedStage[NDArray[np.int16]]):
    """Takes each token's sounds and each frame's curves. Gives samples."""

    name = "audio"
    usual_size = 200

    def __init__(self, weights: Weights, kernels: Kernels, runtime: Runtime) -> None:
        self.decoder = Decoder(weights.under("decoder"), kernels, runtime)
        self._pcm = torch.zeros(BATCH_FRAMES, SAMPLES_PER_FRAME, dtype=torch.int16, device=runtime.device)
        sounds = self._pcm.new_zeros(BATCH_FRAMES, WIDTH, dtype=runtime.half)
        curves = self._pcm.new_zeros(BATCH_FRAMES, 2, 2, dtype=torch.float32)
        lane = runtime.lane("audio")
        super().__init__(runtime, lane, [sounds, curves], BATCH_FRAMES, AUDIO_BATCH_SECONDS)

    def _run(self, batch: Packed) -> None:
        sounds, curves = batch.features
        waveform = self.decoder(sounds, curves.flatten(0, 1), batch.decoder_styles, batch.seeds, batch.spans)
        self._pcm[: len(sounds)] = to_pcm(waveform, batch.gains[batch.spans.owners])

    def _collect(self, places: list[slice]) -> Callable[[], list[NDArray[np.int16]]]:
        pcm = self.lane.download(self._pcm[: places[-1].stop])
        return lambda: [pcm[place].ravel() for place in places]
