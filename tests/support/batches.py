from collections import defaultdict

from evenvox.engine.batcher import Batcher
from evenvox.engine.messages import Audio, Done
from support.signals import samples


class Recorder:
    """A `Batcher` whose events are kept by key."""

    def __init__(self, models, **settings):
        self.events = defaultdict(list)
        self.batcher = Batcher(models, lambda key, event: self.events[key].append(event), **settings)

    def drain(self):
        while len(self.batcher):
            self.batcher.launch()
            self.batcher.collect()

    def audio(self, key):
        assert self.events[key][-1] == Done()
        return samples(b"".join(event.pcm for event in self.events[key] if isinstance(event, Audio)))


def spoken_together(name, model, segments):
    recorder = Recorder({name: model})
    for key, segment in enumerate(segments):
        recorder.batcher.submit(key, segment)
    recorder.drain()
    return [recorder.audio(key) for key in range(len(segments))]
