"""One segment's way through the three stages."""

from collections.abc import Mapping

import numpy as np
from torch import Tensor

from evenvox.engine.kernels.choice import Kernels
from evenvox.engine.kernels.layers import Weights
from evenvox.engine.messages import Audio, Segment, Timing
from evenvox.engine.models.kokoro.layout import SAMPLE_RATE
from evenvox.engine.models.kokoro.pacing import trim, whole_frames
from evenvox.engine.models.kokoro.packed_stage import StageInput
from evenvox.engine.models.kokoro.stages import AudioStage, Encoded, ProsodyStage, TextStage
from evenvox.engine.runtime import Runtime
from evenvox.engine.stage import Model, Speaking


class Kokoro(Model):
    sample_rate = SAMPLE_RATE

    def __init__(self, tensors: Mapping[str, Tensor], runtime: Runtime) -> None:
        parts = Weights(tensors, runtime.device), Kernels.of(runtime), runtime
        self.text, self.prosody, self.audio = TextStage(*parts), ProsodyStage(*parts), AudioStage(*parts)
        self.stages = (self.text, self.prosody, self.audio)

    def speak(self, segment: Segment) -> Speaking:
        voice = np.frombuffer(segment.details, np.float32)
        audio_seconds = self.audio.buckets.seconds[-1]
        later_seconds = self.prosody.buckets.seconds[-1] + audio_seconds
        encoded: Encoded = yield self.text.step(StageInput(np.array(segment.tokens), voice), later_seconds)
        frames = whole_frames(encoded.frames, segment.speed)
        tokens = np.arange(len(frames)).repeat(frames)
        curves = yield self.prosody.step(StageInput(tokens, voice, (encoded.context,)), audio_seconds)
        pcm = yield self.audio.step(StageInput(tokens, voice, (encoded.sounds, curves), segment.seed))
        pcm, token_ends = trim(pcm, frames, segment.speed)
        if segment.timed:
            yield Timing(token_ends.tolist())
        yield Audio.of(pcm)
