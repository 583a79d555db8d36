"""The tuned path on seeded weights: half precision, Triton kernels and CUDA graphs."""

import random
from functools import cache

import pytest
import torch
from msgspec.structs import replace

from evenvox.engine.kernels.spans import Spans
from evenvox.engine.models.kokoro.fourier import LEAD, ROWS_PER_FRAME
from evenvox.engine.models.kokoro.layout import MAX_PHONEMES, STYLE_WIDTH, WIDTH
from evenvox.engine.processes.tuning import Tuning
from evenvox.engine.runtime import Runtime
from evenvox.engine.worker.batcher import speak_together
from support.batches import compilations, spoken, spoken_together
from support.kokoro import card, mel_distance, run_stages, segment
from support.signals import snr_db
from support.twins import replaced
from support.voices import SENTENCES

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@cache
def model(device):
    return card(seeded=True).load(Runtime(Tuning(device)))


def assert_matches_the_cpu(tested):
    request = segment(SENTENCES[0], seeded=True, seed=5)
    actual, expected = run_stages(tested, request), run_stages(model("cpu"), request)
    assert snr_db(actual.predicted, expected.predicted) > 100
    assert actual.frames.tolist() == expected.frames.tolist()
    for curve in range(2):
        assert snr_db(actual.curves[..., curve].cpu(), expected.curves[..., curve]) > 70
    assert snr_db(actual.waveform, expected.waveform) > 12  # rounding flips a few phases of the excitation
    assert mel_distance(actual.waveform, expected.waveform) < 0.1


def test_every_stage_matches_float32_on_the_cpu():
    assert_matches_the_cpu(model("cuda:0"))
    assert not replaced()


def test_half_precision_is_within_40_db_of_the_cpu_given_its_excitation(monkeypatch):
    tuned, plain = (model(device).audio.decoder for device in ("cuda:0", "cpu"))
    torch.manual_seed(0)
    spans = Spans(torch.tensor([0] * 12 + [1] * 52), torch.tensor([2, 14, 2]), torch.tensor([12, 60, 2]))
    sounds, curves, styles = torch.randn(64, WIDTH).half(), torch.randn(128, 2) * 10 + 150, torch.randn(3, STYLE_WIDTH)
    excitation, rest = torch.randn(64 * ROWS_PER_FRAME, 32).half(), (curves, styles / 5, spans.starts)
    excitation[~spans.mask(ROWS_PER_FRAME, LEAD)] = 0
    monkeypatch.setattr(plain, "analyse", lambda *_: excitation.float())
    monkeypatch.setattr(tuned, "analyse", lambda *_: excitation.cuda())
    actual = tuned(*(each.cuda() for each in (sounds, *rest)), Spans(*(each.cuda() for each in spans))).cpu()
    assert snr_db(actual[spans.mask()], plain(sounds.float(), *rest, spans)[spans.mask()]) > 40


def test_a_seeded_request_is_the_same_alone_and_in_any_batch():
    tuned, voices = model("cuda:0"), card(seeded=True).voices
    requests = [
        segment(text, voices[n], seeded=True, seed=10**9 * n, speed=1 + n % 2 / 4)
        for n, text in enumerate(SENTENCES * 6)
    ]
    for batched, request in zip(spoken_together(tuned, requests), requests, strict=True):
        assert mel_distance(batched, spoken(tuned, request)) < 0.1


def test_nothing_compiles_or_captures_after_warm_up_whatever_the_input():
    tuned, chance, request = model("cuda:0"), random.Random(0), segment("Yes.", seeded=True)
    before = compilations()
    for count in (1, 2, 7, 100):
        lengths = [3, MAX_PHONEMES + 2, *(chance.randint(3, MAX_PHONEMES) for _ in range(count))][: count + 1]
        tokens = [chance.choices(range(178), k=length) for length in lengths]
        outcomes = speak_together(
            tuned, [replace(request, tokens=each, speed=chance.uniform(0.5, 1.25)) for each in tokens]
        )
        assert {type(events[-1]).__name__ for events in outcomes} == {"Done"}
    assert compilations() == before > 0


def test_it_runs_without_a_c_compiler(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("CC", "no-such-compiler")
        runtime = Runtime(Tuning("cuda:0"))
    assert not runtime.compiled
    assert_matches_the_cpu(card(seeded=True).load(runtime))
