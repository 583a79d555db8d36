"""The published weights on the CPU, against onnxruntime and against themselves."""

from functools import cache
from typing import NamedTuple

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from torch.nn import functional

from evenvox.batching import Buckets
from evenvox.engine.kernels.choice import Kernels
from evenvox.engine.kernels.spans import Spans
from evenvox.engine.models.kokoro import stages
from evenvox.engine.models.kokoro.decoder import Decoder
from evenvox.engine.models.kokoro.fourier import LEAD, ROWS_PER_FRAME
from evenvox.engine.models.kokoro.layout import MAX_FRAMES, MAX_PHONEMES, SAMPLE_RATE
from evenvox.engine.models.kokoro.packed_stage import GAP
from evenvox.engine.models.kokoro.source import excite
from evenvox.engine.processes.tuning import Tuning
from evenvox.engine.runtime import Runtime
from evenvox.engine.worker.batcher import speak_together
from support.batches import audio_of, spoken
from support.kokoro import card, mel_distance, published, run_stages, segment
from support.signals import level_db, snr_db
from support.whisper import transcribe, word_error_rate

TEXTS = {
    "af_heart": "The train is late, so bring a warm coat.",
    "bm_george": "Would you turn off the kitchen lights?",
}
EXPORT_GAIN = 1.5  # the export's inverse STFT is this much louder than the model's own
each_voice = pytest.mark.parametrize("voice", TEXTS)


class Export(NamedTuple):
    waveform: np.ndarray
    frames: np.ndarray
    pitch: np.ndarray
    excitation: np.ndarray


@cache
def model():
    """With every bucket open, however slow this machine is, so that batches are shared."""
    loaded = card().load(Runtime(Tuning()))
    for stage in loaded.stages:
        stage.buckets = Buckets(stage.sizes, (0.001,) * len(stage.sizes))
    return loaded


@cache
def exported():
    graph = onnx.load(published().name)
    for name in ("/encoder/Clip", "/encoder/F0_proj/Conv", "/decoder/decoder/generator/Concat_3"):
        graph.graph.output.add().name = f"{name}_output_0"
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = torch.get_num_threads()
    session, results = onnxruntime.InferenceSession(graph.SerializeToString(), settings), {}
    for voice, text in TEXTS.items():
        request = segment(text, voice)
        style = np.frombuffer(request.details, np.float32)[None, :-1]
        inputs = {"input_ids": [request.tokens], "style": style, "speed": np.float32([1])}
        results[voice] = Export(*(output.squeeze() for output in session.run(None, inputs)))
    return results


@cache
def speech(voice):
    (events,) = speak_together(model(), [segment(TEXTS[voice], voice, timed=True)])
    return events[0].token_ends, audio_of(events)


def noiseless():
    """As the export is."""
    return model().audio.decoder.harmonics._replace(noise_spread=torch.zeros(1))


def heard(signal):
    return transcribe((signal * 32767).astype(np.int16).tobytes(), SAMPLE_RATE)


@each_voice
def test_durations_are_onnxruntimes_and_pitch_and_spectra_are_close(voice, monkeypatch):
    monkeypatch.setattr(model().audio.decoder, "harmonics", noiseless())
    ours, theirs = run_stages(model(), segment(TEXTS[voice], voice)), exported()[voice]
    assert ours.frames.tolist() == theirs.frames.tolist()
    assert snr_db(ours.curves[..., 0].flatten(), theirs.pitch) > 100
    assert mel_distance(ours.waveform, theirs.waveform / EXPORT_GAIN) < 0.4


def test_the_waveform_is_onnxruntimes_given_its_excitation(monkeypatch):
    """The excitation's phases flip between π and -π with rounding, and the generator reads them as numbers."""
    export, decoder = exported()["af_heart"], model().audio.decoder
    analyse, theirs = decoder.analyse, torch.from_numpy(export.excitation.T)

    def with_theirs(*arguments):
        ours = analyse(*arguments)
        sentence = ours[GAP * ROWS_PER_FRAME - LEAD :][: len(theirs), :22]
        assert snr_db(sentence[:, :11], theirs[:, :11]) > 40
        sentence[:] = theirs
        return ours

    monkeypatch.setattr(decoder, "harmonics", noiseless())
    monkeypatch.setattr(decoder, "analyse", with_theirs)
    ours = run_stages(model(), segment(TEXTS["af_heart"])).waveform
    assert snr_db(ours, export.waveform / EXPORT_GAIN) > 70


def test_whisper_understands_us_as_well_as_the_export():
    text = " ".join(TEXTS.values())
    ours = np.concatenate([speech(voice)[1] for voice in TEXTS])
    theirs = np.concatenate([exported()[voice].waveform for voice in TEXTS])
    assert word_error_rate(text, heard(ours)) <= min(word_error_rate(text, heard(theirs)) + 0.01, 0.1)


def test_voices_and_speeds_share_a_batch_and_sound_as_they_do_alone():
    requests = [
        segment("Yes.", "af_bella(2)+am_adam", seed=1, timed=True),
        segment("Not now.", "bf_emma", seed=2**61, speed=1.3, timed=True),
        segment("Please hold the line.", "am_puck", seed=10**9, speed=4, timed=True),
    ]
    for batched, request in zip(speak_together(model(), requests), requests, strict=True):
        (alone,) = speak_together(model(), [request])
        assert batched[0].token_ends == alone[0].token_ends
        assert mel_distance(audio_of(batched), audio_of(alone)) < 0.05


def test_half_precision_stays_finite_and_close_on_the_longest_phrase(monkeypatch):
    """CPUs are slow in half precision, so products are made as tensor cores make them: in float32, then rounded."""

    def in_float32(product):
        def rounded(x, weight, bias=None, **options):
            return product(x.float(), weight.float(), None if bias is None else bias.float(), **options).to(x.dtype)

        return rounded

    request = segment(f"{TEXTS['af_heart']} " * 2, speed=1.5)
    request.tokens[1:-1] = np.resize(request.tokens[1:-1], MAX_PHONEMES).tolist()
    expected = run_stages(model(), request).waveform
    runtime = Runtime(Tuning())
    runtime.half = torch.float16
    monkeypatch.setattr(stages, "Decoder", lambda weights, _, runtime: Decoder(weights, Kernels(), runtime))
    for name in ("linear", "conv2d"):
        monkeypatch.setattr(functional, name, in_float32(getattr(functional, name)))
    assert snr_db(run_stages(card().load(runtime), request).waveform, expected) > 40


def test_the_source_keeps_its_phase_to_the_end_of_the_longest_segment():
    spans = Spans(torch.zeros(GAP + MAX_FRAMES, dtype=torch.int64), *torch.tensor([[GAP], [GAP + MAX_FRAMES]]))
    seconds = excite(noiseless(), 250.0 * spans.mask(2), torch.tensor([0]), spans)[: 51 * SAMPLE_RATE].view(51, -1)
    assert snr_db(seconds[-1], seconds[1]) > 80


@each_voice
def test_audio_is_audible_at_once_ends_in_a_short_pause_and_is_as_loud_as_pipers(voice):
    token_ends, signal = speech(voice)
    audible = np.flatnonzero(np.abs(signal) > 0.01) / SAMPLE_RATE
    assert audible[0] < 0.06
    assert 0.2 <= len(signal) / SAMPLE_RATE - audible[-1] < 0.35
    assert token_ends[0] / SAMPLE_RATE == pytest.approx(audible[0], abs=0.06)
    assert token_ends[-1] == len(signal)
    assert level_db(signal) == pytest.approx(-22, abs=1.5)


def test_fast_speech_is_as_much_shorter_as_was_asked_and_still_understood():
    fast = spoken(model(), segment(TEXTS["af_heart"], speed=1.5))
    assert len(fast) == pytest.approx(len(speech("af_heart")[1]) / 1.5, rel=0.08)
    assert word_error_rate(TEXTS["af_heart"], heard(fast)) < 0.15
