"""The tuned path against the float32 one, on seeded weights of the published shapes."""

from functools import cache

import numpy as np
import pytest
import torch

from evenvox.engine.models import open_card, prepare
from evenvox.engine.models.chattts.model import ChatTts
from evenvox.engine.processes.tuning import Tuning
from evenvox.engine.runtime import Runtime
from evenvox.engine.worker.batcher import speak_together
from support.batches import audio_of
from support.chattts_requests import codes_of, request
from support.sequences import Probe
from support.signals import snr_db

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")

TEXT = "The ferry leaves at dawn, so bring a warm coat."


@cache
def source():
    return prepare("chattts", seeded=True)


@cache
def model(device):
    return ChatTts(source(), Runtime(Tuning(device)), cache_cells=8192)


def test_hidden_states_match_float32_with_the_codes_forced():
    chance, tuned = np.random.default_rng(0), Probe(model("cuda:0").engine)
    prompts = [tuned.engine.single(chance.integers(20_000, size=length)) for length in [700, 31, 5, *[20] * 30]]
    generated = tuned.run(prompts, 70)[:3]
    forced = Probe(model("cpu").engine).run([tokens[:-1] for tokens, _ in generated], 1)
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
