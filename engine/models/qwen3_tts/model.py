"""One segment's way through Qwen3-TTS: frames of codes and their audio, in turns."""

import logging
import math
from collections.abc import Generator
from contextlib import AbstractContextManager
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from evenvox.batching import Lease, PagePool, Relay
from evenvox.engine.autoregressive import Engine, Sampling, Sequence
from evenvox.engine.autoregressive.cache import room_bytes, token_bytes
from evenvox.engine.errors import SpeechError
from evenvox.engine.messages import Audio, Memory, Segment, Timing
from evenvox.engine.models import Source
from evenvox.engine.models.common.attempts import ATTEMPTS, TOO_LONG, attempts, fault_of
from evenvox.engine.models.qwen3_tts.checkpoint import open_checkpoint
from evenvox.engine.models.qwen3_tts.codec import CodecStage, Frames
from evenvox.engine.models.qwen3_tts.config import CodecDecoderConfig
from evenvox.engine.models.qwen3_tts.details import FRAME_SECONDS, MAX_FRAMES, SAMPLE_RATE, SAMPLES_PER_FRAME, Details
from evenvox.engine.models.qwen3_tts.talker import Talker
from evenvox.engine.runtime import Runtime
from evenvox.engine.stage import Claim, Model, Speaking

log = logging.getLogger(__name__)

MAX_CHUNK_FRAMES = 48
LEAST_ON_A_SLOW_DEVICE = 16
SILENT_PEAK = 128  # -48 dBFS

# A step reads 5 GB of weights however few its rows, so batches pay for themselves only when they are long.
LONGER_BATCHES = 4
USUAL_TOKENS = 128  # that a sentence reserves in the cache
MIN_STREAMS = 8

SPARE_FRAMES = 25  # two seconds more, for the silence and hesitations that a short text can get


class Qwen3Tts(Model):
    sample_rate = SAMPLE_RATE

    def __init__(self, source: Source, runtime: Runtime, cache_cells: int | None = None) -> None:
        checkpoint, wide = open_checkpoint(source), runtime.with_wide_range()
        wide.max_batch_seconds *= LONGER_BATCHES
        self.talker = talker = Talker(checkpoint.config, checkpoint.tensors("talker"), wide)
        codec_config, streams = checkpoint.config.codec_decoder, runtime.profile.streams
        if runtime.on_gpu:  # as many slots as there will be pages for
            stream_bytes = _slot_bytes(codec_config, runtime) + USUAL_TOKENS * token_bytes(talker.llama, wide)
            room = cache_cells * token_bytes(talker.llama, wide) if cache_cells else room_bytes(talker.llama, wide)
            streams = min(max(room // stream_bytes, MIN_STREAMS), streams)
        self._slots = PagePool(range(streams))
        self.codec = CodecStage(checkpoint.config, checkpoint.tensors("codec_decoder"), streams, runtime)
        self.engine = Engine(talker.llama, talker.embedding, [talker.head], wide, cache_cells)
        self._decoder = self.engine.decoders[talker.head]
        if runtime.on_gpu:
            self._share_a_gpu()
        self.stages = [*self.engine.stages, self.codec]
        self._decode_details = msgspec.msgpack.Decoder(Details).decode

    def speak(self, segment: Segment) -> Speaking:
        details, slot = self._decode_details(segment.details), Lease(self._slots)
        try:
            yield Claim(slot, 1)
            yield from self.codec.prime(slot.pages[0], details.reference)
            for sampling in attempts(_sampling(details, segment.seed)):
                with self._sequence(details, sampling) as sequence:
                    outcome = yield from self._generate(sequence, details, segment, slot.pages[0])
                if isinstance(outcome, int):
                    break
                log.warning("Qwen3-TTS %s in an attempt at a sentence, none of which was sent", outcome)
            else:
                raise SpeechError("internal", f"Qwen3-TTS {outcome} in each of {ATTEMPTS} attempts at a sentence")
        finally:
            self._slots.release(slot)
        if segment.timed:
            yield Timing([outcome * SAMPLES_PER_FRAME])
        if details.wants_codes:
            yield Memory(sequence.output().astype(np.int16).tobytes())

    def _share_a_gpu(self) -> None:
        """Steps and prefills each read all of the weights, so neither is run more often than it must be."""
        self._decoder.partner, self.engine.prefill.partner = self.engine.prefill, self._decoder
        self._decoder.ride_along_cost = math.inf

    def _sequence(self, details: Details, sampling: Sampling) -> AbstractContextManager[Sequence]:
        speaker = np.frombuffer(details.speaker, np.float32)
        return self.engine.sequence(
            self.talker.prompt(details),
            self.talker.head,
            sampling,
            end_token=self.talker.end_token,
            expected=min(details.expected_frames, details.max_frames or MAX_FRAMES),
            at_least=details.min_frames,
            vector=(details.speaker_row, speaker) if len(speaker) else None,
            queued=self.talker.queued(details),
            common=details.shared_rows,
        )

    def _generate(
        self, sequence: Sequence, details: Details, segment: Segment, slot: int
    ) -> Generator[Any, Any, int | str]:
        """Speak the sequence and return how many frames were sent, or what went wrong if none of it was heard."""
        natural = details.min_frames + TOO_LONG * details.expected_frames + SPARE_FRAMES
        limit = min(details.max_frames or natural, MAX_FRAMES, self.engine.max_length - sequence.prompt_length)
        is_awaited = details.max_frames or not self._has_time_to_retry(limit, segment.lead_seconds)
        lead_seconds = segment.lead_seconds if is_awaited else None
        decoded, heard, opening, frame_seconds = 0, 0, np.empty(0, np.int16), FRAME_SECONDS / segment.stretch
        while not sequence.ended and decoded < limit:
            if lead_seconds is None:
                size = limit  # nobody needs it yet, so the whole can be judged, and tried again
            else:
                size = self._next_chunk(lead_seconds, frame_seconds, 0 if heard else len(opening) // SAMPLES_PER_FRAME)
            target = min(max(decoded, details.withheld_frames) + size, limit)
            yield from self.engine.extend(sequence, target, self.codec.slowest_seconds)

            if fault := fault_of(sequence, details.expected_frames, limit, details.max_frames):
                if heard:
                    seconds = heard * FRAME_SECONDS
                    raise SpeechError("internal", f"Qwen3-TTS {fault}, after {seconds:.1f} s of a sentence")
                return fault
            codes = sequence.output()
            while len(piece := codes[decoded : decoded + self.codec.max_frames]):
                pcm = yield self.codec.step(Frames(slot, piece, decoded, details.reference))
                if not heard:
                    withheld = max(details.withheld_frames - decoded, 0) * SAMPLES_PER_FRAME
                    pcm = opening = _from_first_sound(np.concatenate([opening, pcm[withheld:]]))
                decoded, lead_seconds = decoded + len(piece), 0.0
                # Trimming may have left too little, or a crowd may have come meanwhile.
                if heard or len(pcm) >= self._first_frames(segment, frame_seconds) * SAMPLES_PER_FRAME:
                    heard += len(pcm) // SAMPLES_PER_FRAME
                    lead_seconds = yield Audio.of(pcm)
        if not heard and (heard := len(opening) // SAMPLES_PER_FRAME):
            yield Audio.of(opening)
        return heard if heard or not sequence.ended else "made only silence"

    def _has_time_to_retry(self, frames: int, lead_seconds: float | None) -> bool:
        """Whether the listener holds enough audio to last through a runaway and another attempt."""
        return lead_seconds is None or lead_seconds >= 2 * frames * self._decoder.slowest_seconds

    def _first_frames(self, segment: Segment, frame_seconds: float) -> int:
        """How many must go together. A listener who is already playing gains nothing by a wait."""
        return self._relay(frame_seconds).least(LEAST_ON_A_SLOW_DEVICE) if segment.lead_seconds == 0 else 1

    def _next_chunk(self, lead_seconds: float, frame_seconds: float, held: int) -> int:
        """The frames that are made in time even in full batches, or that an opening of `held` frames lacks."""
        relay = self._relay(frame_seconds)
        return min(max(relay.size(lead_seconds), relay.least(LEAST_ON_A_SLOW_DEVICE) - held, 1), MAX_CHUNK_FRAMES)

    def _relay(self, frame_seconds: float) -> Relay:
        """Allows for the crowd to double before a chunk is finished."""
        decoder, crowd = self._decoder, self._slots.used
        step_seconds = max(self._round_seconds(crowd), decoder.recent_seconds)
        return Relay(frame_seconds, step_seconds, max(self._round_seconds(2 * crowd), decoder.slowest_seconds), crowd)

    def _round_seconds(self, streams: int) -> float:
        """In which each gets a frame. The codec must keep up with the steps, and a prefill goes between two."""
        return self._decoder.buckets.cost(streams) + self.codec.buckets.cost(streams) + self.engine.feed_seconds


def _slot_bytes(codec: CodecDecoderConfig, runtime: Runtime) -> int:
    """Roughly: the attention's window is nearly all of a stream's state in the codec."""
    values = codec.num_hidden_layers * codec.sliding_window * 2 * codec.num_attention_heads * codec.head_dim
    return values * runtime.half.itemsize


def _sampling(details: Details, seed: int) -> Sampling:
    first, later = (Sampling(each.temperature, each.top_p, each.top_k) for each in (details.talker, details.predictor))
    return first._replace(repetition_penalty=details.repetition_penalty, seed=seed, later=later)


def _from_first_sound(pcm: NDArray[np.int16]) -> NDArray[np.int16]:
    """Only whole frames are cut, so a soft onset keeps its start, and the first chunk lasts until the second."""
    is_loud = (pcm > SILENT_PEAK) | (pcm < -SILENT_PEAK)
    return pcm[is_loud.argmax() // SAMPLES_PER_FRAME * SAMPLES_PER_FRAME :] if is_loud.any() else pcm[:0]
