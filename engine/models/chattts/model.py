"""One segment's way through ChatTTS: an optional rewrite of the text, then codes and their audio in turns."""

import copy
from collections.abc import Generator
from contextlib import AbstractContextManager
from typing import Any

import msgspec
import numpy as np

from evenvox.batching import Lease, PagePool, Ramp
from evenvox.engine.autoregressive import Sampling, Sequence
from evenvox.engine.errors import SpeechError
from evenvox.engine.messages import Audio, Memory, Segment, Timing
from evenvox.engine.models import Source
from evenvox.engine.models.chattts.checkpoint import open_checkpoint
from evenvox.engine.models.chattts.details import (
    CODEBOOKS,
    MAX_PROMPT_TOKENS,
    SAMPLE_RATE,
    SAMPLES_PER_CODE,
    Details,
    Refinement,
)
from evenvox.engine.models.chattts.network import load_engine
from evenvox.engine.models.chattts.vocoder import Codes, VocoderStage
from evenvox.engine.models.chattts.vocoder_layers import HOP
from evenvox.engine.models.common.attempts import ATTEMPTS, TOO_LONG, attempts, fault_of
from evenvox.engine.runtime import Runtime
from evenvox.engine.stage import Claim, Model, Speaking, Step

CODE_SECONDS = SAMPLES_PER_CODE / SAMPLE_RATE
FIRST_CODES, FIRST_IN_A_CROWD = 6, 24  # each adds a step to the wait for first audio
MAX_CHUNK_CODES = 128
LONGER_BATCHES = 1.5  # a step's fixed time is still a sixth of the usual limit
CROWD = 400  # with more sentences under way, the worker's time is worth more than a newcomer's

SPARE_CODES = 94  # two seconds more, for the hesitations that a short text can get

REFINING = Sampling(temperature=0.7, top_p=0.7, top_k=20)


class ChatTts(Model):
    sample_rate = SAMPLE_RATE

    def __init__(self, source: Source, runtime: Runtime, cache_cells: int | None = None) -> None:
        streams = runtime.profile.streams
        self._slots = PagePool(range(streams))
        checkpoint = open_checkpoint(source)
        self.vocoder = VocoderStage(checkpoint.tensors("decoder"), checkpoint.tensors("vocos"), streams, runtime)
        patient = copy.copy(runtime)
        patient.max_batch_seconds *= LONGER_BATCHES if runtime.on_gpu else 1
        self.engine, self._codes, self._text = load_engine(checkpoint, patient, cache_cells)
        self.vocoder.warm_up(self.engine.cache.hidden)
        self.stages = [*self.engine.stages, self.vocoder]
        self._decode_details = msgspec.msgpack.Decoder(Details).decode

    def speak(self, segment: Segment) -> Speaking:
        details, slot = self._decode_details(segment.details), Lease(self._slots)
        try:
            yield Claim(slot, 1)
            text = segment.tokens
            if details.refinement:
                text = yield from self._refine(text, details, details.refinement, segment.seed)
            asked = Sampling(
                details.temperature, details.top_p, details.top_k, details.repetition_penalty, segment.seed
            )
            for sampling in attempts(asked):
                with self._sequence(text, details, sampling) as sequence:
                    fault = yield from self._generate(sequence, details, segment.lead_seconds, slot.pages[0])
                if fault is None:
                    break
            else:
                raise SpeechError("internal", f"ChatTTS {fault} in each of {ATTEMPTS} attempts at a sentence")
        finally:
            self._slots.release(slot)
        if segment.timed:
            yield Timing([sequence.generated * SAMPLES_PER_CODE - HOP])  # it ends at the centre of the last frame
        if details.wants_codes:
            yield Memory(sequence.output().astype(np.int16).tobytes())

    def _sequence(self, text: list[int], details: Details, sampling: Sampling) -> AbstractContextManager[Sequence]:
        voice = np.frombuffer(details.voice_codes, np.int16).reshape(-1, CODEBOOKS)
        voice_rows = voice + np.array(self._codes.first_rows, np.int32)
        speaker = np.frombuffer(details.speaker, np.float32)
        return self.engine.sequence(
            np.concatenate([self.engine.single(details.before + text + details.after), voice_rows]),
            self._codes,
            sampling,
            end_token=self._codes.weight.shape[1] - 1,
            expected=details.expected_codes,
            at_least=details.min_tokens,
            vector=(details.speaker_position, speaker) if len(speaker) else None,
            common=len(details.before),  # a voice's codes follow the text, so only its transcript is a prefix
        )

    def _generate(
        self, sequence: Sequence, details: Details, lead_seconds: float | None, slot: int
    ) -> Generator[Any, Any, str | None]:
        """Speak the sequence, or return what went wrong if that shows before any of it is heard."""
        natural = details.min_tokens + TOO_LONG * details.expected_codes + SPARE_CODES
        limit = min(details.max_tokens or natural, self.engine.max_length - sequence.prompt_length)
        vocoder, vocoded, heard = self.vocoder, 0, 0
        while True:
            if lead_seconds is None:
                target, hurried = limit, False  # nobody is listening yet, so the whole can be judged, and tried again
            else:
                target, hurried = self._next_chunk(vocoded, heard // SAMPLES_PER_CODE, lead_seconds)
            yield from self.engine.extend(sequence, min(target, limit), vocoder.slowest_seconds)

            count = sequence.generated
            if fault := fault_of(sequence, details.expected_codes, limit, details.max_tokens):
                if vocoded:
                    raise SpeechError("internal", f"ChatTTS {fault}, after {count * CODE_SECONDS:.1f} s of a sentence")
                return fault
            last = sequence.ended or count == limit
            for start in range(vocoded, max(count, vocoded + 1), vocoder.max_codes):
                end = min(start + vocoder.max_codes, count)
                piece = Codes(slot, self.engine.hidden_cells(sequence, end), start, last and end == count, hurried)
                pcm = yield Step(vocoder, piece, vocoder.size(piece))
                sent_early = heard - max(start - vocoder.look_ahead, 0) * SAMPLES_PER_CODE
                if len(pcm := pcm[sent_early:]):
                    heard += len(pcm)
                    yield Audio.of(pcm)
            if last:
                return None
            vocoded = count

    def _next_chunk(self, made: int, heard: int, lead_seconds: float) -> tuple[int, bool]:
        """How many codes must exist for it, and whether to hurry the vocoder, which then runs some of them twice."""
        exact, short = self.vocoder.look_ahead, self.vocoder.short_look_ahead
        is_crowded = self._slots.used > CROWD
        held = heard + lead_seconds / CODE_SECONDS
        # One who is playing cannot wait for the longer chunk, if the crowd has formed since its first.
        steps = self._ramp(FIRST_IN_A_CROWD if is_crowded and not held else FIRST_CODES).size(held)
        is_pressed = steps < 2 * (exact - short)  # a longer chunk can make up the full look-ahead
        if made:
            return made + steps, is_pressed and made - heard < exact
        hurried = is_pressed and not is_crowded
        return (short if hurried else exact) + steps, hurried

    def _ramp(self, first: int) -> Ramp:
        """Gentle enough for the present pace of a full batch, which long prompts slow down."""
        times_real_time = CODE_SECONDS / self.engine.decoders[self._codes].slowest_seconds
        first = first if times_real_time > 1.5 else MAX_CHUNK_CODES // 2
        return Ramp(first, min(times_real_time / 2.5, 3), MAX_CHUNK_CODES)

    def _refine(
        self, text: list[int], details: Details, refinement: Refinement, seed: int
    ) -> Generator[Any, Any, list[int]]:
        """The text with prosody tags added, or as it was if the rewrite is too short or too long to be faithful."""
        taken = len(details.before) + len(details.after) + len(details.voice_codes) // (2 * CODEBOOKS)
        limit = min(2 * len(text) + 16, MAX_PROMPT_TOKENS - taken)
        prompt = self.engine.single(refinement.before + text + refinement.after)
        sampling = REFINING._replace(seed=seed ^ 2**50)
        with self.engine.sequence(prompt, self._text, sampling, end_token=refinement.end_token, expected=limit) as made:
            yield from self.engine.extend(made, limit)
        dropped = set(refinement.dropped_tokens)
        refined = [token for token in made.output()[:, 0].tolist() if token not in dropped]
        return refined if made.ended and len(refined) >= 0.7 * len(text) else text
