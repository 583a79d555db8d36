"""The last stage: the hidden states of a stream's next codes in, its newly complete samples out.

Each layer keeps its latest input in the stream's slot, so streaming equals whole decoding and no frame is computed
twice. Pieces are packed end to end, and a batch's size is counted in mel frames.

A sample depends on 52 later codes, but measurably on far fewer. So a piece in a hurry can run on past its input, which
brings samples early and leaves the slot as it would have been.

A batch that fails may already have moved its slots on. They depend only on a stream's last few codes, so those are
run again before a piece that is retried.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from evenvox.engine.kernels.history import TIMELINE_COLUMNS, timeline_of
from evenvox.engine.kernels.layers import Weights
from evenvox.engine.models.chattts.vocoder_layers import HOP
from evenvox.engine.models.chattts.vocoder_network import Network
from evenvox.engine.runtime import Program, Runtime
from evenvox.engine.runtime.packing import end_to_end
from evenvox.engine.stage import Stage

FRAMES_PER_CODE = 2
# A short look-ahead is one step more than the first that leaves a sample this exact. With random weights, a
# step gains about 15 dB.
UNHEARD_DB, LOOK_AHEAD_STEP = 50, 4


class Codes(NamedTuple):
    slot: int
    """Where the stream's state is kept. A batch has at most one piece for each slot."""
    rows: NDArray[np.int64]
    """The rows of `hidden` that hold all the stream's codes so far, in order. A last piece may add none."""
    before: int
    """The codes that the stream has already given. 0 starts afresh, whatever the slot held."""
    last: bool
    hurried: bool = False
    """Whether its audio trails by only the short look-ahead. The next piece gives those early samples again."""


class VocoderStage(Stage[Codes, NDArray[np.int16]]):
    name = "vocoder"

    def __init__(
        self, decoder: Mapping[str, Tensor], vocos: Mapping[str, Tensor], slots: int, runtime: Runtime
    ) -> None:
        self.lane = runtime.lane("audio")
        self._runtime, device = runtime, runtime.device
        self._network = Network(Weights(decoder, device), Weights(vocos, device), slots, runtime)
        self.look_ahead = self._network.delay // FRAMES_PER_CODE
        """The codes by which the audio trails the input."""
        # The audio ends at the centre of the last frame, so that frame's own row is never heard.
        self._flush_frames = self._network.delay - 1
        self._times = [0] * slots
        """The frame up to which each slot's input has been launched."""

        self.sizes = runtime.profile.sizes(128, 8192, per_octave=4, needed=512, least=32)
        self._timeline = torch.zeros(self.sizes[-1], TIMELINE_COLUMNS, dtype=torch.int32, device=device)
        self._sources = torch.zeros(self.sizes[-1], dtype=torch.int64, device=device)
        self._pcm = torch.zeros(self.sizes[-1], HOP, dtype=torch.int16, device=device)

    def warm_up(self, hidden: Tensor) -> None:
        """Compile and time the buckets. `hidden` is the contiguous [rows, 768] buffer that pieces will point into."""
        self._frames = hidden.view(FRAMES_PER_CODE * len(hidden), -1)
        self._program = Program(self._runtime, self.lane, self._run, self.sizes)
        with self.lane.active():
            self.short_look_ahead = self._measure_look_ahead()
            """The codes beyond which these weights' samples depend on nothing that half precision would show."""
        # Even on a slow device, a last piece must have room for more than its flush.
        self.buckets = self.measure(self._runtime.max_batch_seconds, at_least=256)

    @property
    def max_codes(self) -> int:
        """The most that a piece may add."""
        return (self.buckets.largest - self._flush_frames) // FRAMES_PER_CODE

    def size(self, piece: Codes) -> int:
        early = FRAMES_PER_CODE * (self.look_ahead - self.short_look_ahead) * piece.hurried
        return FRAMES_PER_CODE * (len(piece.rows) - piece.before) + (self._flush_frames if piece.last else early)

    def launch(self, inputs: list[Codes], bucket: int) -> Callable[[], list[NDArray[np.int16]]]:
        places, heard = end_to_end(map(self.size, inputs)), []
        for piece, place in zip(inputs, places, strict=True):
            start = FRAMES_PER_CODE * piece.before
            if start and start != self._times[piece.slot]:
                self._rewind(piece)
            self._times[piece.slot] = FRAMES_PER_CODE * len(piece.rows)
            heard.append(slice(place.start + max(self._network.delay - start, 0), place.stop))
        self._advance(inputs, bucket)
        pcm = self.lane.download(self._pcm[: places[-1].stop])
        return lambda: [pcm[frames].ravel() for frames in heard]

    def _measure_look_ahead(self) -> int:
        judged = FRAMES_PER_CODE * LOOK_AHEAD_STEP
        size = self._network.delay + judged
        frames = torch.randn(size, self._frames.shape[1], generator=torch.Generator().manual_seed(0)).to(self._frames)

        def opening(length: int) -> Tensor:
            self.lane.upload(self._timeline[:size], timeline_of(np.array([(0, 0, size, length)], np.int32), size))
            return self._network(frames, self._timeline[:size])[-judged:].float()

        exact = opening(size)
        for codes in range(3 * LOOK_AHEAD_STEP, self.look_ahead, LOOK_AHEAD_STEP):
            error = opening(judged + FRAMES_PER_CODE * codes) - exact
            if error[-FRAMES_PER_CODE:].square().mean() < exact.square().mean() * 10 ** (-UNHEARD_DB / 10):
                return codes + LOOK_AHEAD_STEP
        return self.look_ahead

    def _rewind(self, piece: Codes) -> None:
        """No layer looks further back than ahead, so what the slot holds is forgotten within twice the delay."""
        first = max(piece.before - 2 * self._network.delay // FRAMES_PER_CODE, 0)
        earlier = Codes(piece.slot, piece.rows[: piece.before], first, last=False)
        self._advance([earlier], self._program.fit(self.size(earlier)))

    def _advance(self, pieces: list[Codes], bucket: int) -> None:
        spans = []
        for piece in pieces:
            start = FRAMES_PER_CODE * piece.before
            spans.append((piece.slot, start, start + self.size(piece), FRAMES_PER_CODE * len(piece.rows)))
        timeline = timeline_of(np.array(spans, np.int32), bucket)
        time, _, _, _, length = timeline.T
        rows = np.concatenate([piece.rows[piece.before :] for piece in pieces])
        sources = np.zeros(bucket, np.int64)
        sources[time < length] = (FRAMES_PER_CODE * rows[:, None] + np.arange(FRAMES_PER_CODE)).ravel()

        self.lane.upload(self._timeline[:bucket], timeline)
        self.lane.upload(self._sources[:bucket], sources)
        self._program(bucket)

    def _run(self, size: int) -> None:
        self._pcm[:size] = self._network(self._frames[self._sources[:size]], self._timeline[:size])

    def example(self, size: int) -> list[Codes]:
        return [Codes(slot=0, rows=np.zeros(size // FRAMES_PER_CODE, np.int64), before=0, last=False)]
