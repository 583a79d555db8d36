from evenvox.engine import metrics
from evenvox.engine.messages import Audio, Done
from evenvox.engine.worker.batcher import speak_together
from support.signals import samples


def audio_of(events):
    assert events[-1] == Done()
    return samples(b"".join(event.pcm for event in events if isinstance(event, Audio)))


def events_of(model, segment):
    """Those before its `Done`."""
    return speak_together(model, [segment])[0][:-1]


def spoken_together(model, segments):
    return [audio_of(events) for events in speak_together(model, segments)]


def spoken(model, segment):
    return spoken_together(model, [segment])[0]


def compilations():
    return sum(sample.value for sample in metrics.COMPILATIONS.collect()[0].samples if sample.name.endswith("total"))
