"""The last stage: a stream's next frames of codes in, their samples out.

Each layer keeps its latest input in the stream's slot, so streaming equals whole decoding and no frame is computed
twice. Pieces are packed end to end, and a batch's size is counted in frames. With the published shapes a slot is 2.6 MB
in half precision, nine tenths of it the transformer's keys and values.

A cloned voice's stream carries on from its reference codes. The state after them is kept for the latest few voices.

A batch that fails may already have moved its slots on, so a stream's earlier codes are run again before a piece that
is retried.
"""

from collections import OrderedDict
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from evenvox.batching import ladder
from evenvox.engine.kernels.history import TIMELINE_COLUMNS, timeline_of
from evenvox.engine.kernels.layers import Weights
from evenvox.engine.models.qwen3_tts.codec_network import Network
from evenvox.engine.models.qwen3_tts.config import Config
from evenvox.engine.models.qwen3_tts.details import CODEBOOKS, SAMPLES_PER_FRAME, Codes, codes_of
from evenvox.engine.runtime import Program, Runtime
from evenvox.engine.runtime.packing import end_to_end
from evenvox.engine.stage import Stage, Step

KEPT_VOICES = 32
LONGER_BATCHES = 2  # in which a frame costs a sixth less
GPU_SIZES = (2, 4, *ladder(8, 384, per_octave=8))  # the compiler would treat a size of 1 as a special case
CPU_SIZES = ladder(1, 32, per_octave=32)


class Frames(NamedTuple):
    slot: int
    """Where the stream's state is kept. A batch has at most one piece for each slot."""
    codes: NDArray[np.integer[Any]]
    """[frames, CODEBOOKS], from one frame to `max_frames`."""
    before: int
    """The frames that the stream has already given, not counting the voice's. 0 starts afresh."""
    voice: bytes = b""
    """`Details.reference`: the codes that the stream carries on from."""
    completes: bytes = b""
    """Set by `prime`: the voice whose state the slot holds after this piece."""


@dataclass(slots=True)
class _Stream:
    pieces: list[Codes] = field(default_factory=list)
    frames: int | None = 0
    """How many of them the slot's state follows, if that is known."""


class CodecStage(Stage[Frames, NDArray[np.int16]]):
    name = "codec"

    def __init__(self, config: Config, tensors: Mapping[str, Tensor], slots: int, runtime: Runtime) -> None:
        self.lane = runtime.lane("codec", urgent=2)  # or it would get only the gaps between the talker's kernels
        self._streams = [_Stream() for _ in range(slots + 1)]  # the last is for timing
        self._voice_slots = range(slots + 1, slots + 1 + min(slots, KEPT_VOICES))
        self._kept: OrderedDict[bytes, int] = OrderedDict()
        device = runtime.device
        weights, self._codebook_size = Weights(tensors, device).under("decoder"), config.codec_decoder.codebook_size
        self._network = Network(config.codec_decoder, weights, self._voice_slots.stop, runtime)

        self.sizes = GPU_SIZES if runtime.profile.fixed_shapes else CPU_SIZES
        self._timeline = torch.zeros(self.sizes[-1], TIMELINE_COLUMNS, dtype=torch.int32, device=device)
        self._codes = torch.zeros(self.sizes[-1], CODEBOOKS, dtype=torch.int64, device=device)
        self._pcm = torch.zeros(self.sizes[-1], SAMPLES_PER_FRAME, dtype=torch.int16, device=device)
        self._program = Program(runtime, self.lane, self._run, self.sizes)
        self.buckets = self.measure(LONGER_BATCHES * runtime.max_batch_seconds, at_least=16)

    @property
    def max_frames(self) -> int:
        """The most that a piece may add."""
        return self.buckets.largest

    def step(self, piece: Frames) -> Step:
        return Step(self, piece, len(piece.codes))

    def prime(self, slot: int, voice: bytes) -> Generator[Step, Any, None]:
        """The steps that make a voice's state, if it is not kept. Otherwise a first piece would hold up its batch."""
        codes, most = codes_of(voice), self.max_frames
        for start in range(0, len(codes), most):
            if voice in self._kept:
                self._kept.move_to_end(voice)
                return
            completes = voice if start + most >= len(codes) else b""
            yield self.step(Frames(slot, codes[start : start + most], start, completes=completes))

    def launch(self, inputs: list[Frames], bucket: int) -> Callable[[], list[NDArray[np.int16]]]:
        for piece in inputs:
            if not piece.before or piece.before != self._streams[piece.slot].frames:
                self._restore(piece)
            stream = self._streams[piece.slot]
            stream.pieces.append(piece.codes.astype(np.int16))
            stream.frames = piece.before + len(piece.codes)
        self._advance(inputs, bucket)
        for piece in inputs:
            if piece.completes:
                self._keep(piece.completes, piece.slot)
        places = end_to_end(len(piece.codes) for piece in inputs)
        pcm = self.lane.download(self._pcm[: places[-1].stop])
        return lambda: [pcm[place].ravel() for place in places]

    def _restore(self, piece: Frames) -> None:
        """Put the slot where the piece begins."""
        slot, voice, stream = piece.slot, piece.voice, self._streams[piece.slot]
        stream.frames = None
        stream.pieces = [np.concatenate(stream.pieces)[: piece.before]] if piece.before else []
        if voice in self._kept:
            self._kept.move_to_end(voice)
            self._network.copy(self._kept[voice], slot)
        else:
            self._network.clear(slot)
            if voice:
                self._replay(slot, codes_of(voice), b"")
                self._keep(voice, slot)
        for codes in stream.pieces:
            self._replay(slot, codes, voice)

    def _replay(self, slot: int, codes: Codes, voice: bytes) -> None:
        for start in range(0, len(codes), most := self.sizes[-1]):
            part = codes[start : start + most]
            self._advance([Frames(slot, part, start, voice)], self._program.fit(len(part)))

    def _keep(self, voice: bytes, slot: int) -> None:
        if voice not in self._kept:
            if len(self._kept) == len(self._voice_slots):
                self._kept.popitem(last=False)
            target = min(set(self._voice_slots) - set(self._kept.values()))
            self._network.copy(slot, target)
            self._kept[voice] = target

    def _advance(self, pieces: list[Frames], bucket: int) -> None:
        spans = []
        for piece in pieces:
            start = len(codes_of(piece.voice)) + piece.before
            spans.append((piece.slot, start, end := start + len(piece.codes), end))
        codes = np.concatenate([piece.codes for piece in pieces], dtype=np.int64)
        if codes.min() < 0 or codes.max() >= self._codebook_size:  # on a GPU, it would cost the whole worker
            raise ValueError(f"A code lies outside the codec's {self._codebook_size}")
        self.lane.upload(self._timeline[:bucket], timeline_of(np.array(spans, np.int32), bucket))
        self.lane.upload(self._codes[: len(codes)], codes)
        self._program(bucket)

    def _run(self, size: int) -> None:
        samples = self._network(self._codes[:size], self._timeline[:size])
        self._pcm[:size] = (samples.float().clamp_(-1, 1) * 32767).round_()

    def example(self, size: int) -> list[Frames]:
        return [Frames(len(self._streams) - 1, np.zeros((size, CODEBOOKS), np.int16), before=0)]
