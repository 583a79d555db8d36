"""The whole model in float32, against the `chattts` package on a random checkpoint of the published layout."""

import random
from collections import defaultdict, deque
from functools import cache, partial

import msgspec
import numpy as np
import pytest
import torch

from evenvox.batching import PagePool, Ramp
from evenvox.engine import metrics
from evenvox.engine.autoregressive import Sampling
from evenvox.engine.autoregressive.stages.seats import POSITION, PROMPT_LENGTH, SEED_HIGH, SEED_LOW
from evenvox.engine.messages import Audio, Done, Failed, Timing
from evenvox.engine.models import open_card, prepare
from evenvox.engine.models.chattts import model as model_module
from evenvox.engine.models.chattts.details import Details
from evenvox.engine.models.chattts.model import ChatTts
from evenvox.engine.processes.tuning import Tuning
from evenvox.engine.runtime import Lane, Runtime
from evenvox.engine.stage import Step
from evenvox.engine.worker.batcher import Batcher, speak_together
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
    torch.manual_seed(0)  # it still draws, and two codes can all but tie
    result = next(oracle()._infer_code([text], False, torch.device("cpu"), True, settings))
    return result.ids[0].numpy(), result.hiddens[0].clone(), oracle()._decode_to_wavs(result.hiddens, True)[0]


@pytest.fixture
def hidden_states(monkeypatch):
    """What the vocoder is given, in order."""
    given, launch = [], model().vocoder.launch

    def watched(pieces, bucket):
        given.extend(model().engine.cache.hidden[piece.rows[piece.before :]] for piece in pieces)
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
    refined, plain = (request(card(), "hello world.", 10, refine_text=each) for each in (True, False))
    assert np.array_equal(*map(codes_of, speak_together(model(), [refined, plain])))


def test_a_seed_repeats_whether_streamed_or_whole_and_another_seed_differs():
    ways = [(1, 0.0), (1, None), (10**12, 0.0)]
    segments = [request(card(), "hello world.", 80, seed=seed, lead_seconds=lead) for seed, lead in ways]
    segments[0].timed = True
    streamed, whole, other = speak_together(model(), segments)
    assert snr_db(audio_of(streamed), audio_of(whole)) >= 60
    assert not np.array_equal(codes_of(streamed), codes_of(other))
    assert Timing([len(audio_of(streamed))]) in streamed


@pytest.mark.parametrize("beyond", [-3, 6, 7, 30, 130])
def test_a_hurried_stream_starts_sooner_and_has_every_sample_once_with_no_seam(beyond, monkeypatch):
    monkeypatch.setattr(model(), "_ramp", lambda first: Ramp(6, 3, 128))
    vocoder, pieces = model().vocoder, []
    launch, count = vocoder.launch, vocoder.short_look_ahead + beyond
    monkeypatch.setattr(vocoder, "launch", lambda given, bucket: pieces.extend(given) or launch(given, bucket))
    streamed, whole = (
        audio_of(*speak_together(model(), [request(card(), "hello world.", count, seed=1, lead_seconds=lead)]))
        for lead in (0.0, None)
    )
    assert len(pieces[0].rows) == min(vocoder.short_look_ahead + 6, count) < vocoder.look_ahead
    assert len(streamed) == len(whole) == count * 512 - 256
    assert np.abs(streamed - whole).max() < 0.003 * np.abs(whole).max()


def test_in_a_crowd_a_stream_waits_for_the_full_look_ahead_and_a_longer_first_chunk(monkeypatch):
    monkeypatch.setattr(model_module, "CROWD", 0)
    monkeypatch.setattr(type(model().engine.stages[1]), "slowest_seconds", 0.004)
    (events,) = speak_together(model(), [request(card(), "hello world.", 90, seed=1, lead_seconds=0.0)])
    assert len(next(event for event in events if isinstance(event, Audio)).pcm) == 2 * 24 * 512


def test_a_stream_that_began_before_the_crowd_is_not_kept_waiting_for_a_long_chunk(monkeypatch):
    monkeypatch.setattr(model_module, "CROWD", -1)
    monkeypatch.setattr(type(model().engine.stages[1]), "slowest_seconds", 0.007)
    target, _ = model()._next_chunk(made=20, heard=6, lead_seconds=0.0)
    assert 0 < (target - 20) * 0.007 < 6 * model_module.CODE_SECONDS / 2


class LateLane(Lane):
    """Behaves as a GPU's does: two batches deep, and its work runs some time after the launch."""

    depth = 2

    def __init__(self):
        self.queued = deque()

    def later(self, work, *arguments):
        self.queued.append(partial(work, *arguments))

    def upload(self, target, array):
        self.later(super().upload, target, array.copy())

    def download(self, source):
        copy = np.full_like(source.numpy(), -1)
        self.later(np.copyto, copy, source.numpy())
        return copy

    def mark(self):
        reached = []
        self.later(reached.append, True)
        return lambda: bool(reached)

    def advance(self, operations):
        for _ in range(min(operations, len(self.queued))):
            self.queued.popleft()()


def poisoning_what_is_freed(engine):
    """A `release` that fills the pages with NaN, which spreads from any step that still reads them."""
    cache, release = engine.cache, engine.cache.pool.release

    def poisoning(lease):
        for layer in cache.kv:
            layer.values[lease.pages] = torch.nan
        cache.hidden.view(cache.pages, -1)[lease.pages] = torch.nan
        release(lease)

    return poisoning


def ending_by_seed(decoder):
    """A sequence ends after as many codes as its seed says. With an odd seed, its first attempt ends at once."""
    choose = decoder._choose

    def scripted(hidden, *draw):
        table = decoder._table[: len(hidden)]
        assert hidden[table[:, PROMPT_LENGTH] > 0].isfinite().all()
        tokens = choose(hidden, *draw).clamp(max=624)
        length = table[:, SEED_LOW] * ((table[:, SEED_LOW] % 2 == 0) | (table[:, SEED_HIGH] > 0))
        tokens[table[:, POSITION] + 1 - table[:, PROMPT_LENGTH] == length, 1] = 625
        return tokens

    return scripted


def test_under_preemption_retries_and_cancels_each_segment_says_what_it_says_alone_and_nothing_leaks(monkeypatch):
    decoder = model().engine.decoders[model()._codes]
    monkeypatch.setattr(decoder, "_choose", ending_by_seed(decoder))
    ask = partial(request, card(), expected_codes=10)
    segments = [
        ask("hello world.", seed=66),
        ask("good morning.", seed=61, lead_seconds=None, temperature=0),
        ask("one", seed=27, lead_seconds=5.0, refine_text=True),
        ask("two", seed=58, top_k=1),  # ends on the first step after its first chunk
        ask("three", codes=1, seed=98, lead_seconds=None),
    ]
    alone = [speak_together(model(), [segment])[0] for segment in segments]
    assert [len(codes_of(events)) for events in alone] == [66, 61, 27, 58, 1]

    monkeypatch.setattr(model().engine.cache, "pool", PagePool(range(1, 6)))  # most of them need three pages
    monkeypatch.setattr(model().engine.cache.pool, "release", poisoning_what_is_freed(model().engine))
    monkeypatch.setattr(model(), "_slots", PagePool(range(4)))
    for stage in model().stages:
        monkeypatch.setattr(stage, "lane", LateLane())
        monkeypatch.setattr(stage, "_program", partial(stage.lane.later, stage._program))
    chance, events, cancelled = random.Random(0), defaultdict(list), {}
    batcher = Batcher({"chattts": model()}, lambda key, event: events[key].append(event))
    work = chance.sample([*zip(segments, alone, strict=True)] * 2, 2 * len(segments))
    arrivals = [chance.randrange(100) for _ in work]
    cancels = {arrivals[key] + chance.randrange(200): key for key in range(3)}
    preemptions = metrics.PREEMPTIONS._value.get()
    for turn in range(20_000):
        for key in (key for key, arrival in enumerate(arrivals) if arrival == turn):
            batcher.submit(key, work[key][0])
        if (key := cancels.get(turn)) is not None:
            batcher.cancel(key)
            cancelled[key] = len(events[key])
        batcher.collect()
        batcher.launch()
        for stage in model().stages:
            stage.lane.advance(chance.randrange(7))
        if turn >= max(arrivals) and not len(batcher):
            break

    assert (len(batcher), model().engine.cache.pool.used, model()._slots.used) == (0, 0, 0)
    assert not any(stage.lane.queued for stage in model().stages)
    assert metrics.PREEMPTIONS._value.get() > preemptions
    for key, (_, expected) in enumerate(work):
        if key in cancelled:
            assert len(events[key]) == cancelled[key]
        else:
            assert events[key].index(Done()) == len(events[key]) - 1
            assert np.array_equal(codes_of(events[key]), codes_of(expected))
            assert snr_db(audio_of(events[key]), audio_of(expected)) >= 60


def test_a_deadline_allows_for_the_steps_beyond_the_pages_held():
    engine = model().engine
    with engine.sequence(engine.single([1, 2]), model()._codes, Sampling(), end_token=0, expected=1) as sequence:
        sequence.lease.pages, sequence.prefilled = [1], 2
        step = next(engine.extend(sequence, 100, later_seconds=1.0))
        sequence.lease.pages = []
    assert step.size == 30
    assert step.seconds == pytest.approx(Step(step.stage, None, 100, 1.0).seconds)


@pytest.fixture
def end_code(monkeypatch):
    """Scripts the step at which each attempt samples the end code; None for never."""
    decoder = model().engine.decoders[model()._codes]
    choose, seat, script, attempts = decoder._choose, decoder.seat, [], []

    def seated(sequence):
        if sequence not in attempts:
            attempts.append(sequence)
        return seat(sequence)

    def scripted(hidden, *draw):
        tokens = choose(hidden, *draw).clamp(max=624)
        if int(decoder._table[0, POSITION]) + 1 - attempts[-1].prompt_length == script[len(attempts) - 1]:
            tokens[0, 2] = 625
        return tokens

    monkeypatch.setattr(decoder, "seat", seated)
    monkeypatch.setattr(decoder, "_choose", scripted)
    return script


def outcome(**changes):
    return speak_together(model(), [request(card(), "hello world.", expected_codes=20, **changes)])[0]


def test_a_generation_that_ends_at_once_is_retried(end_code):
    end_code += [0, 1, 25]
    assert len(codes_of(outcome())) == 25


def test_a_retry_at_temperature_zero_is_not_the_same_attempt_again(end_code):
    end_code += [10, 0, 10]
    first_attempt, second_attempt = (codes_of(outcome(temperature=0)) for _ in range(2))
    assert not np.array_equal(first_attempt, second_attempt)


def test_speech_held_open_by_min_tokens_has_a_whole_sentence_in_which_to_end(end_code):
    end_code += [165]
    assert len(codes_of(outcome(min_tokens=60))) == 165


def test_a_generation_that_always_ends_at_once_is_reported(end_code):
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
