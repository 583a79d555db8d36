"""The first stage: whole sentences in, each phoneme's prior and duration out. Always float32."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from evenvox.engine.kernels.choice import Kernels
from evenvox.engine.messages import Segment
from evenvox.engine.models.piper.config import MAX_TOKENS
from evenvox.engine.models.piper.networks import TextNetwork
from evenvox.engine.runtime import Program, Runtime
from evenvox.engine.runtime.packing import end_to_end
from evenvox.engine.stage import Stage

MAX_TOKEN_FRAMES = 256  # bounds a segment's audio whatever the duration predictor makes of odd input
NOISE_CHANNELS = 2


class Text(NamedTuple):
    network: Callable[[], TextNetwork]
    segment: Segment


class Encoded(NamedTuple):
    priors: Tensor
    """[tokens and the gap after them, 2 * channels], on the device."""
    frames: NDArray[np.int64]
    """Each token's, at speed 1: rounded up, as in training."""


class TextStage(Stage[Text, Encoded]):
    name = "text"

    def __init__(self, network: TextNetwork, runtime: Runtime) -> None:
        # It has a lane to itself because it is many small kernels, which leave most of a GPU free.
        self.lane = runtime.lane("text", urgent=1)
        self._network = self._first = network
        self._gap = network.durations.reach

        longest = MAX_TOKENS + self._gap
        sizes = runtime.profile.sizes(64, 4096, per_octave=4, needed=longest)
        rows = np.arange(sizes[-1])
        self._padding = np.stack([0 * rows - 1, 0 * rows, rows, rows, rows + 1])  # which attends to itself
        self._table = torch.zeros(5 * sizes[-1], dtype=torch.int64, device=runtime.device)
        self._priors = self._table.new_zeros(sizes[-1], len(network.encoder.prior.weight), dtype=runtime.half)
        self._frames = self._table.new_zeros(sizes[-1])
        self._sample = Kernels.of(runtime).sample
        self._standard_normal = torch.zeros(1, 2 * NOISE_CHANNELS, device=runtime.device)
        self._program = Program(runtime, self.lane, self._run, sizes)
        self.sizes = sizes
        self.buckets = self.measure(runtime.max_batch_seconds, at_least=longest)

    def size(self, segment: Segment) -> int:
        return len(segment.tokens) + self._gap

    def launch(self, inputs: list[Text], bucket: int) -> Callable[[], list[Encoded]]:
        self._network, segments = inputs[0].network(), [text.segment for text in inputs]
        tokens, speakers, keys, starts, ends = table = self._padding[:, :bucket].copy()
        spans = end_to_end([len(segment.tokens) for segment in segments], self._gap)
        for span, segment in zip(spans, segments, strict=True):
            tokens[span], speakers[span] = segment.tokens, segment.speaker
            starts[span], ends[span] = span.start, span.stop
            keys[span] += -segment.seed - MAX_TOKENS - span.start  # frames count up from +seed, well apart

        self.lane.upload(self._table[: table.size], table.ravel())
        self._program(bucket)
        self._network = self._first  # the batch's voice must be free to leave
        sizes = [span.stop - span.start + self._gap for span in spans]
        # Copies, since a view would hold the whole batch for as long as its slowest sentence.
        priors: list[Tensor] = torch.split_with_sizes_copy(self._priors[: sum(sizes)], sizes)  # type: ignore
        frames = self.lane.download(self._frames[:bucket])
        return lambda: [Encoded(prior, frames[span]) for prior, span in zip(priors, spans, strict=True)]

    def _run(self, size: int) -> None:
        tokens, speakers, keys, starts, ends = self._table[: 5 * size].view(5, size)
        mask = tokens >= 0
        encoder, durations, noise_scale, length_scale = self._network
        hidden, self._priors[:size] = encoder(tokens, starts, ends, mask)
        first, second = self._sample(self._standard_normal, tokens.clamp(max=0), keys, noise_scale)
        frames = durations(hidden, speakers, (first, second), mask) * length_scale
        self._frames[:size] = frames.nan_to_num_(1).clamp_(1, MAX_TOKEN_FRAMES).ceil_()

    def example(self, size: int) -> list[Text]:
        count = max(size // 200, 1)
        return [Text(lambda: self._network, Segment(0, "", [1] * max(size // count - self._gap, 0)))] * count
