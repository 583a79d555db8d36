"""What a worker lets go of, with real voices and a given time."""

import gc
import weakref

import pytest

from evenvox.engine.processes.tuning import Tuning
from evenvox.engine.runtime import Runtime
from evenvox.engine.worker.batcher import Batcher
from evenvox.engine.worker.departures import REMOVED_SECONDS, SILENT_SECONDS, Departures
from support.voices import JOHN, MEDIUM, card_of, load, segment


class Home:
    def __init__(self):
        self.runtime = Runtime(Tuning(warm_up=False))
        self.batcher = Batcher({card_of(MEDIUM).architecture: load(MEDIUM, self.runtime)}, lambda *_: None)
        self.departures = Departures([card_of(MEDIUM)], self.batcher, self.runtime.residents, on_gpu=False)

    def speak(self, name, model=None):
        """Returns a weak reference to a layer of its voice."""
        request = segment(name, "Yes.")
        request.model = model or request.model
        self.departures.note_use(request, 0.0)
        self.batcher.submit(0, request)
        while len(self.batcher):
            self.batcher.launch()
            self.batcher.collect()
        self.batcher.rest()
        with self.runtime.residents.held(request.weights, None) as voice:
            return weakref.ref(voice.result().audio().flow.couplings[0])

    def keeps(self, layer, now):
        self.departures.see_off(now)
        gc.collect()
        return layer() is not None


@pytest.fixture
def home():
    return Home()


def test_a_removed_voice_is_freed_soon_after_its_last_sentence(home):
    john = home.speak(JOHN)
    assert home.keeps(john, 2 * SILENT_SECONDS)  # since it spoke last
    home.departures.served = {card_of(MEDIUM).weights}
    assert not home.keeps(john, REMOVED_SECONDS + 1)


def test_a_long_silent_voice_goes_with_its_architecture_but_the_servers_own_stays(home):
    home.batcher.add("late", load(JOHN, home.runtime))
    john, own = home.speak(JOHN, "late"), home.speak(MEDIUM)
    assert home.keeps(john, SILENT_SECONDS - 1)
    assert not home.keeps(john, SILENT_SECONDS + 1)
    assert (own() is not None, list(home.batcher.pace.capacities)) == (True, [card_of(MEDIUM).architecture])
