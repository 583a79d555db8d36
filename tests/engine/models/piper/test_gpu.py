"""The tuned path: half precision, Triton kernels and CUDA graphs."""

import random
from functools import cache

import pytest
import torch
from msgspec.structs import replace

from evenvox.engine.models.piper.config import MAX_TOKENS
from evenvox.engine.processes.tuning import Tuning
from evenvox.engine.runtime import Runtime
from support.batches import compilations, spoken, spoken_together
from support.signals import snr_db
from support.twins import replaced
from support.voices import HIGH, MEDIUM, SENTENCES, load, segment

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
each_quality = pytest.mark.parametrize(("name", "least_db"), [(MEDIUM, 35), (HIGH, 28)])


@cache
def tuned(name):
    return load(name, Runtime(Tuning("cuda:0")))


@each_quality
def test_matches_float32_on_the_cpu(name, least_db):
    request = segment(name, SENTENCES[0], seed=5)
    assert snr_db(spoken(tuned(name), request), spoken(load(name), request)) >= least_db
    assert not replaced()


@each_quality
def test_streamed_equals_whole(name, least_db):
    streamed, whole = (segment(name, SENTENCES[0], seed=5, lead_seconds=lead) for lead in (0.0, None))
    assert snr_db(spoken(tuned(name), streamed), spoken(tuned(name), whole)) >= least_db


@each_quality
def test_a_seeded_request_is_the_same_alone_and_in_any_batch(name, least_db):
    requests = [segment(name, text, seed=10**9 * n) for n, text in enumerate(SENTENCES * 12)]
    for batched, request in zip(spoken_together(tuned(name), requests), requests, strict=True):
        assert snr_db(batched, spoken(tuned(name), request)) >= least_db


def test_nothing_compiles_or_captures_after_warm_up_whatever_the_input():
    model, chance = tuned(MEDIUM), random.Random(0)
    before = compilations()
    for count in (1, 2, 7, 300):
        lengths = [3, MAX_TOKENS, *(chance.randint(3, MAX_TOKENS) for _ in range(count))][-count:]
        tokens = [chance.choices(range(150), k=length) for length in lengths]
        spoken_together(
            model, [replace(segment(MEDIUM, "", speed=chance.uniform(0.5, 1.25)), tokens=each) for each in tokens]
        )
    assert compilations() == before > 0


def test_graphs_run_uncompiled_without_a_c_compiler(monkeypatch, caplog):
    with monkeypatch.context() as patch:
        patch.setenv("CC", "no-such-compiler")
        runtime = Runtime(Tuning("cuda:0"))
        plain = load(MEDIUM, runtime)
    assert not runtime.compiled
    assert "uncompiled" in caplog.text
    request = segment(MEDIUM, SENTENCES[0], seed=5)
    assert snr_db(spoken(plain, request), spoken(tuned(MEDIUM), request)) >= 35
