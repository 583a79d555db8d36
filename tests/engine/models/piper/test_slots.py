"""Voices of one architecture on one set of stages, as a GPU runs them: each batch copies its weights into a slot."""

from concurrent.futures import wait
from dataclasses import replace
from functools import cache

import pytest
import torch
from msgspec.structs import replace as with_fields

from evenvox.engine.kernels.choice import Kernels
from evenvox.engine.kernels.winograd import Winograd
from evenvox.engine.processes.tuning import Tuning
from evenvox.engine.runtime import Runtime, internals
from evenvox.engine.runtime.profile import Profile
from evenvox.engine.worker.batcher import Batcher
from support.batches import compilations, spoken, spoken_together
from support.signals import snr_db
from support.voices import HIGH, JOHN, MEDIUM, card_of, export_seeded, load, segment

TEXTS = ["Yes, at dawn.", "Not now."]


@cache
def alone(name, text, speaker=0):
    return spoken(load(name), segment(name, text, seed=7, speaker=speaker))


@pytest.fixture
def slotted(monkeypatch):
    """The CPU, with a GPU's fixed shapes and kernels that keep nothing of the weights."""
    monkeypatch.setattr(Kernels, "_of_cpu", Kernels)
    monkeypatch.setattr(Profile, "sizes", lambda _, step, most, per_octave, needed: (step, needed))
    runtime = Runtime(Tuning())
    runtime.profile = replace(runtime.profile, fixed_shapes=True)
    return runtime


def test_an_architecture_is_what_the_stages_depend_on():
    assert card_of(MEDIUM).architecture == card_of(JOHN).architecture != card_of(HIGH).architecture


def test_voices_that_take_turns_in_a_slot_each_sound_as_they_do_alone(request):
    cases = [(name, text) for text in TEXTS for name in (JOHN, MEDIUM)]
    expected = [alone(*case) for case in cases]
    model = load(MEDIUM, request.getfixturevalue("slotted"))
    together = spoken_together(model, [segment(name, text, seed=7) for name, text in cases])
    assert min(map(snr_db, together, expected)) >= 60


def test_voices_with_other_numbers_of_speakers_share_a_slot(tmp_path, monkeypatch, request):
    monkeypatch.setenv("EVENVOX_CACHE", str(tmp_path))
    one, three = (str(export_seeded(tmp_path / f"{count}.onnx", 96, count)) for count in (1, 3))
    assert card_of(one).architecture == card_of(three).architecture
    expected = alone(three, TEXTS[1], speaker=2)
    model = load(one, request.getfixturevalue("slotted"))
    assert snr_db(spoken(model, segment(three, TEXTS[1], seed=7, speaker=2)), expected) >= 60


def test_a_voice_that_has_loaded_leaves_no_weights_for_the_loop_to_transform(monkeypatch):
    model = load(MEDIUM, runtime := Runtime(Tuning(warm_up=False)))
    card_of(JOHN).join(model, runtime)
    expected = alone(JOHN, TEXTS[1])
    monkeypatch.setattr(Winograd, "__init__", None)
    monkeypatch.setattr(internals, "onednn_product", None)
    assert snr_db(spoken(model, segment(JOHN, TEXTS[1], seed=7)), expected) >= 60


def test_a_voice_whose_file_is_gone_fails_only_its_own_segments():
    events, lost = [[], []], with_fields(segment(JOHN, TEXTS[1]), weights="/no/such/voice.safetensors")
    batcher = Batcher({lost.model: load(MEDIUM)}, lambda index, event: events[index].append(type(event).__name__))
    batcher.submit(0, lost)
    batcher.submit(1, segment(MEDIUM, TEXTS[1]))
    while len(batcher):
        batcher.launch()
        batcher.collect()
    assert (events[0], events[1][-1]) == (["Failed"], "Done")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_on_a_gpu_a_second_voice_compiles_nothing_and_a_late_architecture_is_captured_beside_speech():
    model = load(MEDIUM, runtime := Runtime(Tuning("cuda:0")))
    before, cases = compilations(), [(name, text) for text in TEXTS for name in (JOHN, MEDIUM)]
    requests = [segment(name, text, seed=7) for name, text in cases]
    card_of(JOHN).join(model, runtime)
    # In float16 this voice is 27 to 46 dB from float32, by the seed. Another voice's weights would give none.
    assert min(map(snr_db, spoken_together(model, requests), [alone(*case) for case in cases])) >= 25
    assert compilations() == before
    late = runtime.background.submit(load, HIGH, runtime.beside_listeners())
    while not wait([late], timeout=0.1).done:  # `spoken` spins, where a worker gives way to the thread that loads
        assert snr_db(spoken(model, requests[0]), alone(*cases[0])) >= 25
    assert snr_db(spoken(late.result(), segment(HIGH, TEXTS[0], seed=7)), alone(HIGH, TEXTS[0])) >= 28
