"""The tuned path against the float32 one, on seeded weights of the published shapes."""

from functools import cache

import numpy as np
import pytest
import torch

from evenvox.engine.autoregressive import Sampling
from evenvox.engine.batcher import speak_together
from evenvox.engine.messages import Segment
from evenvox.engine.models import open_card, prepare
from evenvox.engine.models.chattts.model import ChatTts
from evenvox.engine.runtime import Runtime
from evenvox.engine.tuning import Tuning
from support.batches import audio_of
from support.chattts_requests import codes_of, request
from support.signals import snr_db

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")

TEXT = "The ferry leaves at dawn, so bring a warm coat."


@cache
def source():
    return prepare("chattts", seeded=True)


@cache
def model(device):
    return ChatTts(source(), Runtime(Tuning(device)), cache_cells=8192)


class Probe:
    """Runs bare sequences on a model's engine, and keeps their tokens and hidden states."""

    sample_rate = 1

    def __init__(self, device):
        self.engine, self.head, self.stages = model(device).engine, model(device)._codes, model(device).stages

    def run(self, prompts, count):
        self.prompts, self.count, self.results = prompts, count, {}
        speak_together(self, [Segment(index, "probe", []) for index in range(len(prompts))])
        return [self.results[index] for index in range(len(prompts))]

    def speak(self, segment):
        prompt, sampling = self.prompts[segment.id], Sampling(seed=10**9 * segment.id)
        with self.engine.sequence(prompt, self.head, sampling, end_token=625, expected=1, at_least=self.count) as made:
            yield from self.engine.extend(made, self.count)
            cells = self.engine.cache.cells(made.lease.pages, 0, len(made.tokens) - 1)
            self.results[segment.id] = made.tokens, self.engine.cache.hidden[cells].float().cpu()


def test_hidden_states_match_float32_with_the_codes_forced():
    chance, tuned = np.random.default_rng(0), Probe("cuda:0")
    prompts = [tuned.engine.single(chance.integers(20_000, size=length)) for length in [700, 31, 5, *[20] * 30]]
    generated = tuned.run(prompts, 70)[:3]
    forced = Probe("cpu").run([tokens[:-1] for tokens, _ in generated], 1)
    for (_, hidden), (_, expected) in zip(generated, forced, strict=True):
        assert snr_db(hidden, expected) >= 40


def test_sampling_in_the_graph_follows_the_seed_as_on_the_cpu():
    segments = [request(open_card(source()), TEXT, 2, seed=10**9 * n, temperature=1.0) for n in range(16)]
    tuned, plain = (
        [codes_of(events)[0] for events in speak_together(model(device), segments)] for device in ("cuda:0", "cpu")
    )
    assert len(np.unique(plain, axis=0)) == len(plain)
    assert np.mean(np.equal(tuned, plain)) > 0.8  # rounding reorders near ties


def test_more_streams_than_the_cache_holds_all_finish_whole():
    card, tuned = open_card(source()), model("cuda:0")
    segments = [
        request(card, TEXT, 100 + n, seed=10**9 * n, expected_codes=40, refine_text=n % 9 == 0) for n in range(150)
    ]
    for n, events in enumerate(speak_together(tuned, segments)):
        audio = audio_of(events)
        assert len(audio) == (100 + n) * 512 - 256
        assert audio[-2000:].std() > 0.001
    assert tuned.engine.cache.pool.used == 0
