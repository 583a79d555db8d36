import numpy as np

from evenvox.engine.messages import Audio
from evenvox.engine.stage import Stage, Step


class ToneStage(Stage):
    """An input is a pitch and a number of letters, and a position is a letter."""

    name = "tone"
    sizes = (128, 256, 512)

    def __init__(self, sample_rate, letter_samples, runtime):
        self._sample_rate, self._letter_samples = sample_rate, letter_samples
        self.lane = runtime.lane(self.name)
        self.buckets = self.measure(runtime.max_batch_seconds, at_least=self.sizes[0])

    def launch(self, inputs, bucket):
        cycles = [pitch * np.arange(letters * self._letter_samples) / self._sample_rate for pitch, letters in inputs]
        return lambda: [(8000 * np.sin(2 * np.pi * each)).astype(np.int16) for each in cycles]

    def example(self, size):
        return [(440, size)]


class Tones:
    def __init__(self, sample_rate, letter_samples, runtime):
        self.sample_rate = sample_rate
        self.tone = ToneStage(sample_rate, letter_samples, runtime)
        self.stages = (self.tone,)

    def speak(self, segment):
        letters = len(segment.tokens)
        pcm = yield Step(self.tone, (int.from_bytes(segment.details), letters), size=letters)
        yield Audio.of(pcm)
