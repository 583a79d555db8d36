"""Our VITS on the CPU, in float32, against onnxruntime and against itself."""

from functools import cache

import numpy as np
import pytest
import torch

from evenvox.batching import Buckets, Ramp
from evenvox.engine.messages import Audio, Timing
from evenvox.engine.models.piper import decoder
from evenvox.engine.worker.batcher import speak_together
from support.batches import events_of, spoken, spoken_together
from support.signals import level_db, snr_db
from support.voices import (
    HIGH,
    JOHN,
    MEDIUM,
    SENTENCES,
    card_of,
    export_seeded,
    load,
    onnx_path,
    segment,
    spoken_by_onnxruntime,
)

NO_NOISE = {"duration_noise": 0.0, "frame_noise": 0.0}


@cache
def unhurried(name):
    """With every bucket open, however slow this machine is, so that batches are shared and windows long."""
    model = load(name)
    for stage in model.stages:
        stage.buckets = Buckets(stage.sizes, (0.001,) * len(stage.sizes))
    model.ramp = lambda: Ramp(first=16, growth=1, limit=160)
    return model


def test_chunks_follow_buckets_that_are_measured_again(monkeypatch):
    model = unhurried(MEDIUM)
    for largest in (128, 512):
        monkeypatch.setattr(model.audio, "buckets", Buckets((largest,), (0.1,)))
        assert type(model).ramp(model).limit == largest - 2 * model.audio.context


@pytest.mark.parametrize(("sentences", "chunks"), [(15, 2), (16, 1)])
def test_on_a_fast_device_a_crowd_gets_whole_sentences(sentences, chunks, monkeypatch):
    monkeypatch.setattr(model := unhurried(MEDIUM), "ramp", lambda: Ramp(first=8, growth=4, limit=160, cheap=160))
    first, *_ = speak_together(model, [segment(MEDIUM, SENTENCES[1], lead_seconds=0.0)] * sentences)
    assert sum(isinstance(event, Audio) for event in first) == chunks


@pytest.mark.parametrize("name", [MEDIUM, JOHN, HIGH])
def test_matches_onnxruntime_at_zero_noise(name):
    request = segment(name, SENTENCES[2])
    ours = spoken(load(name, gains=[1.0], **NO_NOISE), request)
    assert snr_db(ours, spoken_by_onnxruntime(onnx_path(name), request.tokens)) >= 60


@pytest.mark.parametrize(("width", "speakers"), [(96, 1), (192, 3)])
def test_narrow_and_multi_speaker_exports_match_onnxruntime(width, speakers, tmp_path, monkeypatch):
    monkeypatch.setenv("EVENVOX_CACHE", str(tmp_path))
    path = str(export_seeded(tmp_path / "seeded.onnx", width, speakers))
    gains = [1.0 + speaker / 10 for speaker in range(speakers)]
    requests = [segment(path, SENTENCES[4], speaker=speaker) for speaker in range(speakers)]
    together = spoken_together(load(path, gains=gains, **NO_NOISE), requests)
    for ours, request in zip(together, requests, strict=True):
        theirs = spoken_by_onnxruntime(path, request.tokens, request.speaker if speakers > 1 else None)
        assert snr_db(ours, theirs * gains[request.speaker]) >= 60
    expected = {"seeded": 0} | {f"seeded:reader {number}": number for number in range(speakers) if speakers > 1}
    assert card_of(path).voices == expected


@pytest.mark.parametrize("name", [MEDIUM, HIGH])
def test_streamed_equals_whole(name):
    model = unhurried(name)
    streamed, whole = (segment(name, SENTENCES[4], seed=3, lead_seconds=lead) for lead in (0.0, None))
    assert len(events_of(model, streamed)) >= 3
    assert len(events_of(model, whole)) == 1
    assert snr_db(spoken(model, streamed), spoken(model, whole)) >= 60


@pytest.mark.parametrize(("name", "texts"), [(MEDIUM, SENTENCES), (HIGH, ["Yes.", "Not now.", "Why?"])])
def test_a_seeded_request_is_the_same_alone_and_in_any_batch(name, texts):
    model = unhurried(name)
    requests = [segment(name, text, seed=2**61 + 10**9 * n, speed=1 + n / 8) for n, text in enumerate(texts)]
    alone = [spoken(model, request) for request in requests]
    for order in (slice(None), slice(None, None, -2)):
        for batched, expected in zip(spoken_together(model, requests[order]), alone[order], strict=True):
            assert snr_db(batched, expected) >= 60


def test_streams_that_share_batches_flow_ahead_and_still_equal_whole_decoding(monkeypatch):
    model, flowed = unhurried(MEDIUM), []
    streamed, whole = ([segment(MEDIUM, SENTENCES[n], lead_seconds=lead) for n in (2, 4)] for lead in (0.0, None))
    expected = spoken_together(model, whole)
    halves_of = model.audio._halves_of
    monkeypatch.setattr(model.audio, "_halves_of", lambda frames: flowed.append(len(frames)) or halves_of(frames))
    monkeypatch.setattr(model, "ramp", lambda: Ramp(first=32, growth=0, limit=32))
    assert min(map(snr_db, spoken_together(model, streamed), expected)) >= 60
    assert sum(flowed) < 2 * sum(map(len, expected)) / 256  # with each window's own context, over three times


@pytest.mark.parametrize("name", [MEDIUM, HIGH])
def test_finishing_in_blocks_gives_the_samples_of_finishing_at_once_as_a_gpu_does(name, monkeypatch):
    monkeypatch.setattr(decoder, "BLOCK_FRAMES", (8, 2))
    network, mask = unhurried(name).audio._network.decoder, torch.arange(23) < 18
    latents = torch.randn(23, 192, generator=torch.Generator().manual_seed(0)) * mask[:, None]
    inputs = network.begin(latents, torch.zeros(23, dtype=torch.int64), mask), torch.ones(23, 1), mask
    in_blocks, at_once = torch.zeros(2, 23, 256, dtype=torch.int16)
    network.finish(*inputs, in_blocks)
    network._finish(*inputs, at_once)
    assert at_once.abs().max() > 100
    assert (in_blocks - at_once)[network.late_context : -network.late_context].abs().max() <= 1


def test_another_seed_gives_other_audio():
    first, second = (spoken(unhurried(MEDIUM), segment(MEDIUM, SENTENCES[4], seed=seed)) for seed in (1, 10**9))
    assert snr_db(first[:20000], second[:20000]) < 10


@pytest.mark.parametrize("speed", [0.5, 0.8, 1.25])
def test_speed_scales_the_length_exactly(speed):
    normal, changed = (spoken(unhurried(MEDIUM), segment(MEDIUM, "Good night.", speed=each)) for each in (1, speed))
    assert len(changed) == pytest.approx(len(normal) / speed, abs=256)


def test_timing_ends_with_the_audio():
    timing, *audio = events_of(unhurried(MEDIUM), segment(MEDIUM, SENTENCES[4], speed=1.3, timed=True))
    assert isinstance(timing, Timing)
    assert timing.token_ends[-1] == sum(len(chunk.pcm) for chunk in audio) // 2


def test_loudness_is_steady_across_sentences_and_voices_and_does_not_clip():
    signals = [spoken(unhurried(name), segment(name, SENTENCES[n])) for name in (MEDIUM, JOHN) for n in (0, 2, 3, 4)]
    levels = [level_db(signal) for signal in signals]
    assert all(abs(level + 22) < 3 for level in levels), levels
    assert max(np.abs(signal).max() for signal in signals) < 0.98
