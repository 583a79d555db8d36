"""What Kokoro's stages have in common: whole sentences, packed end to end, with a slot for each."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from evenvox.engine.kernels.spans import Spans
from evenvox.engine.models.kokoro.layout import STYLE_WIDTH
from evenvox.engine.runtime import Lane, Program, Runtime
from evenvox.engine.runtime.packing import end_to_end
from evenvox.engine.stage import Stage, Step

Output = TypeVar("Output")

GAP = 2  # as far as any one layer looks, in tokens or in frames
MIN_SIZE = 16  # bounds the sentences in a batch
VOICE_WIDTH = 2 * STYLE_WIDTH + 1


@dataclass(frozen=True, slots=True)
class StageInput:
    """A sentence at one stage."""

    tokens: NDArray[np.int64]
    """For each position, a token's id, or its row if there are `features`."""
    voice: NDArray[np.float32]
    """Both styles, then the gain."""
    features: tuple[Tensor, ...] = ()
    """From earlier stages. The first has a row for each token, and any other a row for each position."""
    seed: int = 0

    @property
    def size(self) -> int:
        """Every token has a frame, so the rows of `features` fit too."""
        return max(len(self.tokens) + GAP, MIN_SIZE)


class Packed(NamedTuple):
    """A batch on the device. `tokens` and each of `features` have a row for each position, the others for each slot."""

    spans: Spans
    tokens: Tensor
    features: list[Tensor]
    decoder_styles: Tensor
    prosody_styles: Tensor
    gains: Tensor
    seeds: Tensor


class PackedStage(Stage[StageInput, Output]):
    usual_size: int
    """That of a five-second sentence, for timing."""

    def __init__(
        self,
        runtime: Runtime,
        lane: Lane,
        features: list[Tensor],
        largest: int,
        batch_seconds: float,
        capturable: Callable[[], bool] = lambda: True,
    ) -> None:
        """`features` are the buffers for those of a batch. The device may allow more than `batch_seconds`."""
        self.lane, self._features = lane, features
        self.sizes = runtime.profile.sizes(32, largest, per_octave=8, needed=largest, least=MIN_SIZE)
        self._by_position = torch.zeros(largest, 3, dtype=torch.int64, device=runtime.device)
        # Until the first batch, while graphs are captured, the first slot holds a sentence of one position.
        self._by_slot = self._by_position.new_full((largest // MIN_SIZE, 3), GAP)
        self._by_slot[0, 1] += 1
        self._voices = self._by_slot.new_zeros(len(self._by_slot), VOICE_WIDTH, dtype=torch.float32)
        self._program = Program(runtime, lane, lambda size: self._run(self._packed(size)), self.sizes, capturable)
        self.is_linear = not runtime.profile.fixed_shapes  # and a usual sentence takes too long to time
        at_least = MIN_SIZE if self.is_linear else 2 * self.usual_size
        self.buckets = self.measure(max(batch_seconds, runtime.max_batch_seconds), at_least)

    @abstractmethod
    def _run(self, batch: Packed) -> None:
        """Write the batch's results into buffers."""

    @abstractmethod
    def _collect(self, places: list[slice]) -> Callable[[], list[Output]]:
        """Copy the results out of the buffers, given each sentence's positions."""

    def step(self, sentence: StageInput, later_seconds: float = 0.0) -> Step:
        """A sentence that is too long for the quick buckets has a batch to itself."""
        return Step(self, sentence, sentence.size, later_seconds)

    def launch(self, inputs: list[StageInput], bucket: int) -> Callable[[], list[Output]]:
        size = self._program.fit(sum(sentence.size for sentence in inputs))
        by_position, by_slot = np.zeros((size, 3), np.int64), np.full((size // MIN_SIZE, 3), GAP)
        owners, tokens, rows = by_position.T
        owners[:] = len(inputs) - 1
        places, token_count = end_to_end([len(sentence.tokens) for sentence in inputs], GAP, start=GAP), 0
        for slot, (sentence, place) in enumerate(zip(inputs, places, strict=True)):
            start, end = place.start, place.stop
            by_slot[slot] = start, end, sentence.seed
            owners[start - GAP : end] = slot
            tokens[start:end] = sentence.tokens + token_count
            rows[start:end] = np.arange(start, end) - (slot + 1) * GAP
            token_count += sentence.features[0].shape[0] if sentence.features else 0

        self.lane.upload(self._by_position[:size], by_position)
        self.lane.upload(self._by_slot[: len(by_slot)], by_slot)
        self.lane.upload(self._voices[: len(inputs)], np.stack([sentence.voice for sentence in inputs]))
        for index, buffer in enumerate(self._features):
            parts = [sentence.features[index] for sentence in inputs]
            torch.cat(parts, out=buffer[: sum(part.shape[0] for part in parts)])
        self._program(size)
        return self._collect(places)

    def example(self, size: int) -> list[StageInput]:
        count = max(size // self.usual_size, 1)
        length = size // count - GAP
        features = tuple(torch.zeros_like(buffer[:length]) for buffer in self._features)
        return [StageInput(np.zeros(length, np.int64), np.zeros(VOICE_WIDTH, np.float32), features)] * count

    def _packed(self, size: int) -> Packed:
        # Copies, because kernels want each column contiguous and aligned.
        owners, tokens, rows = (column.clone() for column in self._by_position[:size].T)
        starts, ends, seeds = (column.clone() for column in self._by_slot[: size // MIN_SIZE].T)
        decoder_styles, prosody_styles, gains = (
            part.contiguous() for part in self._voices[: len(starts)].split(STYLE_WIDTH, 1)
        )
        features = [buffer[rows if index else tokens] for index, buffer in enumerate(self._features)]
        return Packed(Spans(owners, starts, ends), tokens, features, decoder_styles, prosody_styles, gains, seeds)
