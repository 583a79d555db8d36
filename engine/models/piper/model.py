"""One segment's way through the two stages."""

import math
from pathlib import Path

import numpy as np

from evenvox.batching import Buckets, Ramp
from evenvox.engine.messages import Audio, Segment, Timing
from evenvox.engine.models.common.speed import at_speed
from evenvox.engine.models.piper.audio_stage import Aligned, AudioStage
from evenvox.engine.models.piper.config import VoiceConfig
from evenvox.engine.models.piper.flowing_ahead import FlowingAhead
from evenvox.engine.models.piper.networks import Networks, Voice
from evenvox.engine.models.piper.text_stage import Encoded, Text, TextStage
from evenvox.engine.runtime import Runtime
from evenvox.engine.stage import Model, Speaking, Step

MAX_CHUNK_SECONDS = 16.0


class Piper(Model):
    """The stages of one architecture. A batch holds one voice, whose weights are loaded when a segment names them."""

    def __init__(self, networks: Networks, voice: Voice, config: VoiceConfig, runtime: Runtime) -> None:
        """Any `voice` of the architecture serves to warm up with."""
        self.sample_rate, self._samples_per_frame = config.sample_rate, config.samples_per_frame
        self._networks, self._residents = networks, runtime.residents
        audio_stage = AudioStage if runtime.profile.fixed_shapes else FlowingAhead
        self.text, self.audio = TextStage(voice.text(), runtime), audio_stage(voice.audio(), config, runtime)
        self.stages = (self.text, self.audio)
        self._ramped: Buckets | None = None

    def ramp(self) -> Ramp:
        if self._ramped is not (buckets := self.audio.buckets):
            frame_seconds = self._samples_per_frame / self.sample_rate
            limit = min(buckets.largest - 2 * self.audio.context, int(MAX_CHUNK_SECONDS / frame_seconds))
            self._ramp = Ramp.for_speed(limit * frame_seconds / buckets.cost(limit), frame_seconds, limit)
            self._ramped = buckets
        return self._ramp

    def read(self, weights: str) -> Voice:
        return self._networks.rehearsed(self._networks.read(Path(weights)))

    def speak(self, segment: Segment) -> Speaking:
        with self._residents.held(segment.weights, self.read) as voice:
            if not voice.done():
                yield voice
            yield from self.speak_in(voice.result(), segment)

    def speak_in(self, voice: Voice, segment: Segment) -> Speaking:
        text = Text(voice.text, segment)
        encoded: Encoded = yield Step(self.text, text, self.text.size(segment), self.audio.buckets.seconds[-1])
        frames = at_speed(encoded.frames, segment.speed)
        if segment.timed:
            yield Timing((frames.cumsum() * self._samples_per_frame).tolist())

        frame_tokens = np.arange(len(frames)).repeat(frames)
        sentence = Aligned(voice.audio, encoded.priors, frame_tokens, segment.speaker, segment.seed)
        lead_seconds = math.inf if segment.lead_seconds is None else segment.lead_seconds
        lead_frames = lead_seconds * self.sample_rate / self._samples_per_frame
        speaking = self._residents.in_use
        ramp = self.ramp().among(len(speaking), sum(each.users for each in speaking))
        for start, end in ramp.cut(len(frame_tokens), lead_frames):
            window = self.audio.window(sentence, start, end)
            yield Audio.of((yield Step(self.audio, window, window.size)))
