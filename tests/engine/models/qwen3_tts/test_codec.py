"""The codec's decoder against the makers', which decodes a whole stream at once."""

from unittest.mock import patch

import numpy as np
import pytest
import torch

from evenvox.engine.kernels.choice import Kernels
from evenvox.engine.models import Source
from evenvox.engine.models.qwen3_tts import codec
from evenvox.engine.models.qwen3_tts.checkpoint import open_checkpoint
from evenvox.engine.models.qwen3_tts.codec import CodecStage, Frames
from evenvox.engine.models.qwen3_tts.details import CODEBOOKS, SAMPLES_PER_FRAME
from evenvox.engine.models.qwen3_tts.published import REPOSITORIES
from evenvox.engine.processes.tuning import Tuning
from evenvox.engine.runtime import Runtime
from support import qwen3_tts
from support.batches import compilations
from support.signals import snr_db

SLOTS = 3
ROUNDING_DB = 70  # of 16-bit samples


def load(source, runtime, slots=SLOTS):
    checkpoint = open_checkpoint(source)
    return CodecStage(checkpoint.config, checkpoint.tensors("codec_decoder"), slots, runtime)


@pytest.fixture(scope="module")
def stage():
    return load(qwen3_tts.source(), Runtime(Tuning()))


def random_codes(frames, seed):
    return np.random.default_rng(seed).integers(qwen3_tts.CODEBOOK, size=(frames, CODEBOOKS), dtype=np.int16)


def decoded_whole(tts, codes):
    return tts.model.speech_tokenizer.model.decoder(torch.from_numpy(codes).long().T[None]).flatten()


def expected(codes):
    return qwen3_tts.oracle(qwen3_tts.checkpoint(), decoded_whole, codes) * 32767


def run(stage, pieces, padding=0):
    return stage.run(pieces, stage.buckets.fit(sum(len(piece.codes) for piece in pieces) + padding))


def streamed(stage, streams, most, voice=b""):
    """Each stream in the slot of its index, in pieces of random lengths that share batches in a random order."""
    rng, done, audio = np.random.default_rng(0), [0] * len(streams), [[] for _ in streams]
    while slots := [slot for slot in rng.permutation(len(streams)) if done[slot] < len(streams[slot])]:
        pieces = [Frames(s, streams[s][done[s] :][: rng.integers(most) + 1], done[s], voice) for s in slots]
        for piece, pcm in zip(pieces, run(stage, pieces, padding=rng.integers(2)), strict=True):
            done[piece.slot] += len(piece.codes)
            audio[piece.slot].append(pcm)
    return [np.concatenate(each) for each in audio]


def test_a_stream_equals_whole_decoding_far_past_the_window_and_the_makers_chunks(stage):
    codes = random_codes(320, seed=1)
    assert snr_db(streamed(stage, [codes], most=24)[0], expected(codes)) > ROUNDING_DB


@pytest.mark.parametrize("most", [1, 3, 10])
def test_neither_cuts_nor_neighbours_nor_a_slots_last_stream_are_heard(stage, most):
    for part in stage._network.state:
        part.fill_(torch.nan)
    streams = [random_codes(frames, seed=frames) for frames in (30, 1, 17)]
    for actual, codes in zip(streamed(stage, streams, most), streams, strict=True):
        assert snr_db(actual, expected(codes)) > ROUNDING_DB


def test_a_piece_that_has_run_can_be_run_again(stage):
    codes = random_codes(30, seed=30)
    voice, own = codes[:5].tobytes(), codes[5:]
    for start, end in [(0, 3), (3, 17), (17, 25)]:
        for _ in range(2):
            [pcm] = run(stage, [Frames(1, own[start:end], start, voice)])
            assert snr_db(pcm, expected(codes).reshape(30, -1)[5 + start : 5 + end].ravel()) > ROUNDING_DB


def test_a_voice_is_decoded_once_and_its_streams_carry_on_from_it(stage):
    codes = random_codes(50, seed=2)
    voice, own = codes[:40].tobytes(), codes[40:]
    for step in stage.prime(2, voice):
        run(stage, [step.input])
    assert not list(stage.prime(0, voice))
    with patch.object(stage, "_replay", side_effect=AssertionError):
        for actual in streamed(stage, [own, own], most=4, voice=voice):
            assert snr_db(actual, expected(codes)[40 * SAMPLES_PER_FRAME :]) > ROUNDING_DB


def test_the_voice_that_was_used_longest_ago_makes_way_and_can_be_made_again(stage):
    voices = [random_codes(2, seed).tobytes() for seed in range(SLOTS + 1)]

    def speak(index):
        return run(stage, [Frames(0, random_codes(1, seed=9), 0, voices[index])])[0]

    first = {index: speak(index) for index in (0, 1, 2, 0, 3)}
    assert [bool(list(stage.prime(0, voice))) for voice in voices] == [False, True, False, False]
    assert all(np.array_equal(speak(index), pcm) for index, pcm in first.items())


@pytest.mark.parametrize("code", [-1, qwen3_tts.CODEBOOK])
def test_a_code_outside_the_codebook_never_reaches_the_device(stage, code):
    with pytest.raises(ValueError, match="outside the codec's"):
        run(stage, [Frames(0, np.full((1, CODEBOOKS), code), 0)])


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize("compiles", [True, False], ids=["kernels", "plain twins"])
def test_the_codec_in_graphs_matches_float32_on_the_published_shapes(compiles, monkeypatch):
    monkeypatch.setattr(codec, "GPU_SIZES", (2, 8, 16, 128))
    source = Source("qwen3-tts", next(iter(REPOSITORIES)), seeded=True)
    runtime, exact = Runtime(Tuning("cuda:0", compile=compiles)), Runtime(Tuning("cuda:0", compile=False, graphs=False))
    exact.half = torch.float32
    tuned, plain = load(source, runtime), load(source, exact)
    assert not any(twins.replaced for twins in Kernels.of(runtime) if hasattr(twins, "replaced"))
    streams, before = [random_codes(frames, seed=frames) for frames in (150, 3, 90)], compilations()
    voice = random_codes(100, seed=0).tobytes()
    wanted = streamed(plain, streams, 4, voice)
    for most in (1, tuned.max_frames // SLOTS - 1):
        for actual, reference in zip(streamed(tuned, streams, most, voice), wanted, strict=True):
            assert snr_db(actual, reference) > 40
    assert compilations() == before
