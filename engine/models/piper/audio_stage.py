"""The second stage: a window of a sentence's frames in, its samples out.

A window carries all the context that its samples depend on, so streaming equals whole decoding. Windows are
packed end to end; where a sentence ends, masked frames stand in for the zero padding.

The flow, the decoder's first level and its later ones each need less context than the one before, so each is a
program of its own, and picks its frames out of that one's.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from evenvox.engine.models.piper.config import VoiceConfig
from evenvox.engine.models.piper.networks import AudioNetwork
from evenvox.engine.runtime import Program, Runtime
from evenvox.engine.stage import Stage

# The flow needs more context than the decoder, so its buckets go this many times higher.
FLOW_ROOM = 2
SILENT = -(2**31)  # in place of a token; it stays negative when a row is added
# The table's columns. The first three describe the flow's frames. The others give each later program's frames as rows
# of the one before.
PRIOR, KEY, SPEAKER, BEGUN, FINISHED = range(5)


@dataclass(slots=True)
class Aligned:
    """A sentence whose durations are known."""

    network: Callable[[], AudioNetwork]
    priors: Tensor
    frame_tokens: NDArray[np.int64]
    """The token that each frame speaks."""
    speaker: int
    seed: int
    latents: Tensor | None = None
    """Those of its last frames and the gap after them, once a `FlowingAhead` stage has made them."""


class Window(NamedTuple):
    """Frame ranges, each around the next: what the flow reads, what the decoder reads, and what is heard."""

    sentence: Aligned
    flowed: range
    begun: range
    heard: range

    @property
    def size(self) -> int:
        return max(len(self.begun), -(-len(self.flowed) // FLOW_ROOM))


class AudioStage(Stage[Window, NDArray[np.int16]]):
    name = "audio"

    def __init__(self, network: AudioNetwork, config: VoiceConfig, runtime: Runtime) -> None:
        self.lane, profile = runtime.lane("audio"), runtime.profile
        self._network = self._first = network
        flow, decoder, _ = network
        self._gap, self.context = max(decoder.reach, decoder.late_context), decoder.context
        self._flow_context, self._late_context = self.context + flow.context, decoder.late_context
        self._silence = np.full(self._gap, SILENT)

        self.sizes = sizes = profile.sizes(128, 8192, per_octave=8, needed=512)
        flow_sizes = profile.sizes(128, FLOW_ROOM * 8192, per_octave=8, needed=FLOW_ROOM * 512)
        self._counting, self._host_table = np.arange(flow_sizes[-1]), np.zeros((flow_sizes[-1], 5), np.int64)
        self._table = torch.tensor(self._host_table, device=runtime.device)
        self._priors = self._table.new_zeros(flow_sizes[-1], 2 * flow.channels, dtype=runtime.half)
        self._latents = self._priors.new_zeros(flow_sizes[-1], flow.channels)
        self._begun = self._priors.new_zeros(sizes[-1], decoder.begun_width)
        self._pcm = self._table.new_zeros(sizes[-1], config.samples_per_frame, dtype=torch.int16)
        self._flow_program = Program(runtime, self.lane, self._flow, flow_sizes)
        self._begin_program = Program(runtime, self.lane, self._begin, sizes)
        self._finish_program = Program(runtime, self.lane, self._finish, sizes)
        self.buckets = self.measure(profile.window_batch_seconds, at_least=128)

    def window(self, sentence: Aligned, start: int, end: int) -> Window:
        first, last = -self._gap, len(sentence.frame_tokens) + self._gap
        flowed = range(max(start - self._flow_context, first), min(end + self._flow_context, last))
        begun = range(max(start - self.context, first), min(end + self.context, last))
        return Window(sentence, flowed, begun, range(start, end))

    def launch(self, inputs: list[Window], bucket: int) -> Callable[[], list[NDArray[np.int16]]]:
        self._network = inputs[0].sentence.network()
        table, (flowed, begun, finished), heard = self._pack(inputs)
        self.lane.upload(self._table[: len(table)], table)
        self._make_latents(inputs, flowed)
        self._begin_program(begun)
        self._finish_program(finished)
        self._network = self._first  # the batch's voice must be free to leave
        pcm, width = self.lane.download(self._pcm[:finished]).ravel(), self._pcm.shape[1]
        return lambda: [pcm[first * width : last * width] for first, last in heard]

    def _pack(self, windows: list[Window]) -> tuple[NDArray[np.int64], list[int], list[tuple[int, int]]]:
        """Gathers the priors. Returns the table, each program's frames, and the rows of PCM that each window wants."""
        late, silence = self._late_context, self._silence
        tokens: list[NDArray[np.int64]] = []
        priors, runs, pcm_rows = [], [], []
        prior_row = flow_row = begin_row = finish_row = 0
        for sentence, flowed, begun, heard in windows:
            spoken = sentence.frame_tokens[max(flowed.start, 0) : flowed.stop]
            before, after = -flowed.start, flowed.stop - len(sentence.frame_tokens)
            tokens += silence[: max(before, 0)], spoken, silence[: max(after, 0)]
            first, last = spoken.item(0), spoken.item(-1) + 1
            priors.append(sentence.priors[first:last])
            # For each column, what it holds, less the row's own number if it counts up; then each program's rows.
            runs.append((
                prior_row - first, sentence.seed + flowed.start - flow_row, sentence.speaker,
                flow_row + begun.start - flowed.start - begin_row,
                begin_row + heard.start - late - begun.start - finish_row,
                len(flowed), len(begun), len(heard) + 2 * late,
            ))  # fmt: skip
            pcm_rows.append((finish_row + late, finish_row + late + len(heard)))
            prior_row, flow_row = prior_row + last - first, flow_row + len(flowed)
            begin_row, finish_row = begin_row + len(begun), finish_row + len(heard) + 2 * late

        torch.cat(priors, out=self._priors[:prior_row])
        *values, flow_runs, begin_runs, finish_runs = np.array(runs).T
        table = self._host_table[: self._flow_program.fit(flow_row)]
        table.fill(0)
        table[:flow_row, PRIOR] = values[PRIOR].repeat(flow_runs) + np.concatenate(tokens)
        table[:flow_row, SPEAKER] = values[SPEAKER].repeat(flow_runs)
        for column, lengths in (KEY, flow_runs), (BEGUN, begin_runs), (FINISHED, finish_runs):
            repeated = values[column].repeat(lengths)
            np.add(repeated, self._counting[: len(repeated)], out=table[: len(repeated), column])
        return table, [flow_row, begin_row, finish_row], pcm_rows

    def _make_latents(self, windows: list[Window], frames: int) -> None:
        self._flow_program(frames)

    def _flow(self, size: int) -> None:
        torch.cat(self._halves_of(self._table[:size]), 1, out=self._latents[:size])

    def _halves_of(self, frames: Tensor) -> list[Tensor]:
        rows, keys, speakers = frames[:, :BEGUN].T.contiguous()
        return self._network.flow(self._priors, rows, keys, speakers)

    def _begin(self, size: int) -> None:
        rows = self._table[:size, BEGUN].contiguous()
        frames, latents = self._table[rows], self._latents.index_select(0, rows)
        self._begun[:size] = self._network.decoder.begin(latents, frames[:, SPEAKER], frames[:, PRIOR] >= 0)

    def _finish(self, size: int) -> None:
        rows, (_, decoder, gains) = self._table[:size, FINISHED].contiguous(), self._network
        frames, begun = self._table[self._table[rows, BEGUN]], self._begun.index_select(0, rows)
        decoder.finish(begun, gains[frames[:, SPEAKER]], frames[:, PRIOR] >= 0, self._pcm[:size])

    def example(self, size: int) -> list[Window]:
        frames = np.zeros(max(size - 2 * self._gap, 1), np.int64)
        return [self.window(Aligned(lambda: self._network, self._priors[:1].clone(), frames, 0, 0), 0, len(frames))]
