"""The second stage: a window of a sentence's frames in, its samples out.

A window carries all the context that its samples depend on, so streaming equals whole decoding and the stage keeps
no state. Windows are packed end to end; where a sentence ends, masked frames stand in for the zero padding.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from evenvox.engine.kernels.pcm import to_pcm
from evenvox.engine.models.piper.config import VoiceConfig
from evenvox.engine.models.piper.networks import AudioNetwork
from evenvox.engine.runtime import Program, Runtime
from evenvox.engine.stage import Stage

# The flow needs more context than the decoder, so its buckets go this many times higher.
FLOW_ROOM = 2


@dataclass(frozen=True, slots=True)
class Aligned:
    """A sentence whose durations are known."""

    network: Callable[[], AudioNetwork]
    priors: Tensor
    frame_tokens: NDArray[np.int64]
    """The token that each frame speaks."""
    speaker: int
    seed: int


class Window(NamedTuple):
    """Frame ranges, each around the next: what the flow reads, what the decoder reads, and what is heard."""

    sentence: Aligned
    flowed: range
    decoded: range
    heard: range

    @property
    def size(self) -> int:
        return max(len(self.decoded), -(-len(self.flowed) // FLOW_ROOM))


class AudioStage(Stage[Window, NDArray[np.int16]]):
    name = "audio"

    def __init__(self, network: AudioNetwork, config: VoiceConfig, runtime: Runtime) -> None:
        self.lane = runtime.lane("audio")
        self._profile = profile = runtime.profile
        self._network = self._first = network
        channels = network.flow.channels
        self._to_pcm = runtime.compile(to_pcm)
        self._gap, self.context = network.decoder.reach, network.decoder.context
        self._flow_context = self.context + network.flow.context

        sizes = profile.sizes(128, 8192, per_octave=8, needed=512)
        flow_sizes = profile.sizes(128, FLOW_ROOM * 8192, per_octave=4, needed=FLOW_ROOM * 512)
        self._flow_table = torch.zeros(flow_sizes[-1], 4, dtype=torch.int64, device=runtime.device)
        self._priors = self._flow_table.new_zeros(flow_sizes[-1], 2 * channels, dtype=runtime.half)
        self._latents = self._priors.new_zeros(flow_sizes[-1], channels)
        self._decoded_rows = self._flow_table.new_zeros(sizes[-1])
        self._pcm = self._flow_table.new_zeros(sizes[-1], config.samples_per_frame, dtype=torch.int16)
        self._flow_program = Program(runtime, self.lane, self._run_flow, flow_sizes)
        self._decoder_program = Program(runtime, self.lane, self._run_decoder, sizes)
        self.sizes = sizes
        self.buckets = self.measure(profile.window_batch_seconds, at_least=128)

    def window(self, sentence: Aligned, start: int, end: int) -> Window:
        def widened(context: int) -> range:
            return range(max(start - context, -self._gap), min(end + context, len(sentence.frame_tokens) + self._gap))

        return Window(sentence, widened(self._flow_context), widened(self.context), range(start, end))

    def launch(self, inputs: list[Window], bucket: int) -> Callable[[], list[NDArray[np.int16]]]:
        self._network = inputs[0].sentence.network()
        flow_bucket = self._flow_program.fit(sum(len(window.flowed) for window in inputs))
        table = np.zeros((flow_bucket, 4), np.int64)
        prior_rows, keys, speakers, spoken = table.T
        decoded_rows, counting = np.zeros(bucket, np.int64), np.arange(flow_bucket)
        priors, heard = [], []
        prior_count = flowed_count = decoded_count = 0
        for sentence, flowed, decoded, kept in inputs:
            first = max(flowed.start, 0)
            tokens = sentence.frame_tokens[first : flowed.stop]
            priors.append(sentence.priors[tokens[0] : tokens[-1] + 1])
            origin = flowed_count - flowed.start  # the row that the sentence's frame 0 would have
            rows = slice(origin + first, origin + first + len(tokens))
            prior_rows[rows] = tokens + (prior_count - tokens[0])
            keys[rows] = counting[rows] + (sentence.seed - origin)
            speakers[rows], spoken[rows] = sentence.speaker, 1
            decoded_rows[decoded_count : decoded_count + len(decoded)] = counting[
                origin + decoded.start : origin + decoded.stop
            ]
            heard.append(slice(decoded_count + kept.start - decoded.start, decoded_count + kept.stop - decoded.start))
            prior_count += len(priors[-1])
            flowed_count += len(flowed)
            decoded_count += len(decoded)

        torch.cat(priors, out=self._priors[:prior_count])
        self.lane.upload(self._flow_table[:flow_bucket], table)
        self.lane.upload(self._decoded_rows[:bucket], decoded_rows)
        self._flow_program(flow_bucket)
        if self._profile.fixed_shapes:
            self._decoder_program(bucket)
        else:
            self._run_decoder(decoded_count, torch.from_numpy(np.r_[tuple(heard)]))
        self._network = self._first  # the batch's voice must be free to leave
        pcm = self.lane.download(self._pcm[:decoded_count])
        return lambda: [pcm[frames].ravel() for frames in heard]

    def _run_flow(self, size: int) -> None:
        prior_rows, keys, speakers, spoken = self._flow_table[:size].T
        mask = spoken.to(self._priors.dtype)[:, None]
        self._latents[:size] = self._network.flow(self._priors[prior_rows], keys, speakers, mask)

    def _run_decoder(self, size: int, heard: Tensor | None = None) -> None:
        rows = self._decoded_rows[:size]
        _, _, speakers, spoken = self._flow_table[rows].T
        inputs = self._latents[rows], speakers, spoken.bool()
        _, decoder, gains = self._network
        if heard is None:
            self._pcm[:size] = self._to_pcm(decoder(*inputs), gains[speakers])
        else:
            self._pcm[heard] = self._to_pcm(decoder.only(heard, *inputs), gains[speakers[heard]])

    def example(self, size: int) -> list[Window]:
        sentence = Aligned(lambda: self._network, self._priors[:1].clone(), np.zeros(size, np.int64), speaker=0, seed=0)
        return [Window(sentence, range(size), range(size), range(size))]
