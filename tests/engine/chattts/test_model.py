"""The whole model in float32, against the `chattts` package on a random checkpoint of the published layout."""

from functools import cache

import msgspec
import numpy as np
import pytest
import torch

from evenvox.engine import metrics
from evenvox.engine.batcher import Batcher, speak_together
from evenvox.engine.messages import Audio, Failed, Timing
from evenvox.engine.models import open_card, prepare
from evenvox.engine.models.chattts import model as model_module
from evenvox.engine.models.chattts.details import Details
from evenvox.engine.models.chattts.model import ChatTts
from evenvox.engine.runtime import Runtime
from evenvox.engine.tuning import Tuning
from support.batches import audio_of
from support.chattts import checkpoint, oracle, package
from support.chattts_requests import GREEDY, codes_of, request
from support.signals import snr_db

TEXTS = {"hello world.": 70, "good morning, how are you [laugh] this day.": 90, "one two three.": 20}


@cache
def source():
    return prepare(f"chattts:{checkpoint()}")


@cache
def card():
    return open_card(source())


@cache
def model():
    return ChatTts(source(), Runtime(Tuning()), cache_cells=2200)


def speaker_of(segment):
    speaker = msgspec.msgpack.decode(segment.details, type=Details).speaker
    return oracle().speaker._encode(torch.from_numpy(np.frombuffer(speaker, np.float32).copy()))


def by_the_package(text, count, segment, **more):
    """Its codes, hidden states and waveform."""
    settings = package().Chat.InferCodeParams(
        spk_emb=speaker_of(segment),
        temperature=GREEDY,
        min_new_token=count,
        max_new_token=count,
        show_tqdm=False,
        **more,
    )
    result = next(oracle()._infer_code([text], False, torch.device("cpu"), True, settings))
    return result.ids[0].numpy(), result.hiddens[0].clone(), oracle()._decode_to_wavs(result.hiddens, True)[0]


@pytest.fixture
def hidden_states(monkeypatch):
    """What the vocoder is given, in order."""
    given, launch = [], model().vocoder.launch

    def watched(pieces, bucket):
        given.extend(model().engine.cache.hidden[piece.rows] for piece in pieces)
        return launch(pieces, bucket)

    monkeypatch.setattr(model().vocoder, "launch", watched)
    return given


def test_hidden_states_codes_and_waveform_match_the_package_alone_and_batched(hidden_states):
    segments = [request(card(), text, count, temperature=GREEDY) for text, count in TEXTS.items()]
    batched = speak_together(model(), segments)
    for (text, count), segment, together in zip(TEXTS.items(), segments, batched, strict=True):
        codes, hidden, waveform = by_the_package(text, count, segment)
        hidden_states.clear()
        (alone,) = speak_together(model(), [segment])
        assert snr_db(torch.cat(hidden_states), hidden) >= 50
        for events in (alone, together):
            assert np.array_equal(codes_of(events), codes)
            assert snr_db(audio_of(events), waveform) >= 50


def test_a_voice_prompt_longer_than_a_prefill_chunk_matches_the_package():
    voice = np.random.default_rng(0).integers(625, size=(600, 4), dtype=np.int16)
    segment = request(card(), "hello world.", 20, temperature=GREEDY, voice_codes=voice.tobytes())
    sample = oracle().speaker.encode_prompt(torch.from_numpy(voice.T.astype(np.int32)))
    codes, _, waveform = by_the_package("hello world.", 20, segment, spk_smp=sample)
    (events,) = speak_together(model(), [segment])
    assert np.array_equal(codes_of(events), codes)
    assert snr_db(audio_of(events), waveform) >= 50


def test_the_refine_pass_writes_what_the_package_writes_and_that_is_spoken(monkeypatch):
    monkeypatch.setattr(model_module, "REFINING", model_module.REFINING._replace(temperature=GREEDY))
    settings = package().Chat.RefineTextParams(temperature=GREEDY, max_new_token=8, show_tqdm=False)
    written = oracle()._refine_text(["hello world."], torch.device("cpu"), settings).ids[0].flatten().tolist()
    refinement = msgspec.msgpack.decode(
        request(card(), "hello world.", refine_text=True).details, type=Details
    ).refinement
    # Random weights would never write the real end token.
    refinement.end_token, refinement.dropped_tokens = written[-1], [written[2]]
    refined, plain = (request(card(), "hello world.", 10, refinement=each) for each in (refinement, None))
    plain.tokens = written[:2] + written[3:-1]
    assert np.array_equal(*map(codes_of, speak_together(model(), [refined, plain])))


def test_a_rewrite_that_never_ends_leaves_the_text_as_it_was():
    refined, plain = (request(card(), "hello world.", 10, refine_text=each) for each in (True, None))
    assert np.array_equal(*map(codes_of, speak_together(model(), [refined, plain])))


def test_a_seed_repeats_whether_streamed_or_whole_and_another_seed_differs():
    ways = [(1, 0.0), (1, None), (10**12, 0.0)]
    segments = [request(card(), "hello world.", 80, seed=seed, lead_seconds=lead) for seed, lead in ways]
    segments[0].timed = True
    streamed, whole, other = speak_together(model(), segments)
    assert snr_db(audio_of(streamed), audio_of(whole)) >= 60
    assert not np.array_equal(codes_of(streamed), codes_of(other))
    assert Timing([len(audio_of(streamed))]) in streamed


def test_streams_that_outgrow_the_cache_are_preempted_and_still_say_the_same():
    segments = [request(card(), "hello world.", 130, seed=10**9 * n, expected_codes=30) for n in range(3)]
    expected = speak_together(model(), segments)
    pool, before = model().engine.cache.pool, metrics.PREEMPTIONS._value.get()
    free, pool._free = pool._free, pool._free[:7]  # each needs five
    try:
        squeezed = speak_together(model(), segments)
    finally:
        pool._free = free
    assert metrics.PREEMPTIONS._value.get() > before
    for events, unhindered in zip(squeezed, expected, strict=True):
        assert snr_db(audio_of(events), audio_of(unhindered)) >= 60


@pytest.fixture
def end_code(monkeypatch):
    """Scripts the step at which each attempt samples the end code; None for never."""
    decoder = model().engine.decoders[model()._codes]
    choose, seat, script, attempts = decoder._choose, decoder.seat, [], []

    def seated(sequence):
        if sequence not in attempts:
            attempts.append(sequence)
        return seat(sequence)

    def scripted(hidden, table, *rest):
        tokens = torch.minimum(choose(hidden, table, *rest), decoder._first_rows + 624).int()
        if int(table[0, 0]) + 1 - attempts[-1].prompt_length == script[len(attempts) - 1]:
            tokens[0, 2] = decoder._first_rows[2] + 625
        return tokens

    monkeypatch.setattr(decoder, "seat", seated)
    monkeypatch.setattr(decoder, "_choose", scripted)
    return script


def outcome(lead_seconds=0.0):
    return speak_together(model(), [request(card(), "hello world.", expected_codes=20, lead_seconds=lead_seconds)])[0]


def test_a_generation_that_ends_at_once_is_retried(end_code):
    end_code += [0, 1, 25]
    assert len(codes_of(outcome())) == 25


def test_one_that_always_does_is_reported(end_code):
    end_code += [0] * 4
    assert outcome() == [Failed("ChatTTS ended its speech at once in each of 4 attempts at a sentence")]


def test_a_runaway_is_retried_in_a_whole_file(end_code):
    end_code += [None, 25]
    assert len(codes_of(outcome(lead_seconds=None))) == 25


def test_a_runaway_that_is_already_being_heard_is_reported(end_code):
    end_code += [None]
    first, *_, last = outcome()
    assert isinstance(first, Audio)
    assert "ran on without ending" in last.reason


@pytest.mark.parametrize("turns", [0, 1, 2, 3, 30, 61, 62])
def test_a_cancel_at_any_moment_frees_the_pages_and_the_slot(turns):
    batcher = Batcher({"chattts": model()}, lambda *_: None)
    batcher.submit("key", request(card(), "hello world.", 300))
    for _ in range(turns):
        batcher.collect()
        batcher.launch()
    batcher.cancel("key")
    batcher.collect()
    assert (len(batcher), model().engine.cache.pool.used, model()._slots.used) == (0, 0, 0)
