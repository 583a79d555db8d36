"""One segment's way through the two stages."""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from evenvox.batching import Ramp
from evenvox.engine.kernels.layers import Weights
from evenvox.engine.messages import Audio, Segment, Timing
from evenvox.engine.models.common.speed import at_speed
from evenvox.engine.models.piper.audio_stage import Aligned, AudioStage
from evenvox.engine.models.piper.config import VoiceConfig
from evenvox.engine.models.piper.text_stage import Encoded, TextStage
from evenvox.engine.runtime import Runtime
from evenvox.engine.stage import Model, Speaking, Step

MAX_CHUNK_SECONDS = 8.0
MAX_TOKEN_FRAMES = 256  # bounds a segment's audio whatever the duration predictor makes of odd input


class Piper(Model):
    def __init__(self, tensors: Mapping[str, Tensor], config: VoiceConfig, runtime: Runtime) -> None:
        weights = Weights(tensors, runtime.device)
        self.sample_rate = config.sample_rate
        self.text, self.audio = TextStage(weights, config, runtime), AudioStage(weights, config, runtime)
        self.stages = (self.text, self.audio)
        self._config = config

    def ramp(self) -> Ramp:
        buckets, frame_seconds = self.audio.buckets, self._config.samples_per_frame / self.sample_rate
        limit = min(buckets.largest - 2 * self.audio.context, int(MAX_CHUNK_SECONDS / frame_seconds))
        return Ramp.for_speed(limit * frame_seconds / buckets.cost(limit), frame_seconds, limit)

    def speak(self, segment: Segment) -> Speaking:
        samples_per_frame = self._config.samples_per_frame
        encoded: Encoded = yield Step(self.text, segment, self.text.size(segment), self.audio.buckets.seconds[-1])
        frames = whole_frames(encoded.frames * self._config.length_scale, segment.speed)
        if segment.timed:
            yield Timing((frames.cumsum() * samples_per_frame).tolist())

        sentence = Aligned(encoded.priors, np.arange(len(frames)).repeat(frames), segment.speaker, segment.seed)
        lead_seconds = math.inf if segment.lead_seconds is None else segment.lead_seconds
        lead_frames = lead_seconds * self.sample_rate / samples_per_frame
        for start, end in self.ramp().cut(len(sentence.frame_tokens), lead_frames):
            window = self.audio.window(sentence, start, end)
            yield Audio.of((yield Step(self.audio, window, window.size)))


def whole_frames(frames: NDArray[np.float32], speed: float) -> NDArray[np.int64]:
    """Each token's frames. At speed 1 they are rounded up, as in training."""
    return at_speed(np.ceil(np.fmin(np.fmax(frames, 1), MAX_TOKEN_FRAMES)).astype(np.int64), speed)
