"""The talker, the predictor and the generator, on small checkpoints and against `qwen-tts`."""

from functools import cache

import numpy as np
import pytest
import torch

from evenvox.batching import Buckets, PagePool
from evenvox.engine import metrics
from evenvox.engine.autoregressive.stages.seats import POSITION, PROMPT_LENGTH, SEED_HIGH
from evenvox.engine.messages import Audio, Failed, Timing
from evenvox.engine.models.qwen3_tts import details
from evenvox.engine.models.qwen3_tts.details import SAMPLES_PER_FRAME, Sampler
from evenvox.engine.models.qwen3_tts.model import Qwen3Tts
from evenvox.engine.models.qwen3_tts.voice import Voice
from evenvox.engine.processes.tuning import Tuning
from evenvox.engine.runtime import Runtime
from evenvox.engine.worker.batcher import Batcher, speak_together
from support.batches import audio_of
from support.qwen3_tts import CODEBOOK, checkpoint, oracle, seeded_source, source
from support.qwen3_tts_requests import TEXT, Requests, codes_of
from support.signals import snr_db

FRAMES = 20
SAID = "This is what I said on the day when we all went down to the river, and nobody there could recall a word of it."
GREEDY = {"talker": Sampler(0), "predictor": Sampler(0), "repetition_penalty": 1.3}


@cache
def loaded(kind=None, projected=True, **tuning):
    """Seeded unless a kind is named."""
    chosen = source(kind, projected) if kind else seeded_source()
    return Qwen3Tts(chosen, Runtime(Tuning(**tuning)), cache_cells=2200), Requests(chosen)


@pytest.fixture
def model():
    model = loaded()[0]
    yield model
    assert (model.engine.cache.pool.used, model._slots.used) == (0, 0)


@pytest.fixture
def ask():
    return loaded()[1]


def makers_speech(tts, method, arguments, frames, vector, reference, said):
    """Greedy codes, the logits of each frame's first code and of its others, and the waveform."""
    from qwen_tts import VoiceClonePromptItem

    talker, first, later, decoded = tts.model.talker, [], [], []
    hooks = [talker.codec_head.register_forward_hook(lambda _, __, out: first.append(out[0, -1]))]
    for head in talker.code_predictor.lm_head:
        hooks.append(head.register_forward_hook(lambda _, __, out: later.append(out[0, -1])))
    decode = tts.model.speech_tokenizer.decode
    tts.model.speech_tokenizer.decode = lambda items: decoded.append(items[0]["audio_codes"]) or decode(items)
    if len(vector):
        codes = torch.tensor(reference).long() if said else None
        item = VoiceClonePromptItem(codes, torch.tensor(vector), not said, bool(said), said or None)
        arguments["voice_clone_prompt"] = [item]
    greedy = {"do_sample": False, "subtalker_dosample": False, "repetition_penalty": 1.3}
    getattr(tts, f"generate_{method}")(**arguments, **greedy, language="English", max_new_tokens=frames + 1)
    del tts.model.speech_tokenizer.decode
    for hook in hooks:
        hook.remove()
    # The package's own wrapper takes a code of 0 for padding, and shortens the audio for it.
    waveform = tts.model.speech_tokenizer.model.decoder(decoded[0].T[None])[0, 0, 1920 * len(reference) :]
    return decoded[0][len(reference) :], torch.stack(first), torch.stack(later), waveform


@pytest.mark.parametrize(
    ("kind", "projected", "whole_text", "style", "said", "reference_frames"),
    [
        ("custom_voice", True, True, "Speak softly.", "", 0),
        ("custom_voice", False, False, "", "", 0),
        ("voice_design", True, True, "An old man.", "", 0),
        ("base", True, False, "", "", 0),
        ("base", True, False, "", SAID, 38),  # the text outlasts the reference, and the rest is queued
        ("base", True, False, "", "Yes.", 30),
        ("base", True, True, "", SAID, 9),
    ],
)
def test_codes_logits_and_waveform_are_the_makers_alone_batched_and_streamed(
    kind, projected, whole_text, style, said, reference_frames, monkeypatch
):
    model, ask = loaded(kind, projected)
    voice, theirs = {
        "custom_voice": (Voice("ryan"), {"speaker": "Ryan", "instruct": style}),
        "voice_design": (Voice(), {"instruct": style}),
        "base": (ask.cloned(said, reference_frames), {}),
    }[kind]
    theirs |= {"text": TEXT, "non_streaming_mode": whole_text}
    call = kind.replace("base", "voice_clone"), theirs, FRAMES, np.frombuffer(voice.vector, np.float32)
    codes, first, later, waveform = oracle(
        checkpoint(kind, projected), makers_speech, *call, details.codes_of(voice.codes), said
    )
    settings = {"voice": voice, "whole_text": whole_text, "style": style, "max_frames": FRAMES, "expected_frames": 5}
    whole, streamed = (ask(lead=lead, **settings, **GREEDY) for lead in (None, 0.0))

    logits, pick = [], model.talker.head._pick
    with monkeypatch.context() as patch:
        patch.setattr(model.talker.head, "_pick", lambda each, *rest: logits.append(each[0]) or pick(each, *rest))
        results = speak_together(model, [whole])
    ours = torch.stack([each[:CODEBOOK] for each in logits]).view(-1, details.CODEBOOKS, CODEBOOK)[: len(codes)].numpy()
    unsaid = ~np.isin(np.arange(CODEBOOK), codes[:, 0])
    assert snr_db(ours[:, 0, unsaid], first[: len(codes), :CODEBOOK][:, unsaid]) > 80
    assert snr_db(ours[:, 1:].reshape(later.shape), later) > 80

    results += speak_together(model, [ask(7, "Something else.", voice), streamed, whole])[1:]
    for events in results:
        assert np.array_equal(codes_of(events), codes)
        assert snr_db(audio_of(events), waveform) >= 50


def test_a_seed_repeats_whether_streamed_or_whole_and_another_seed_differs(model, ask):
    streamed, whole, other = speak_together(model, [ask(12, seed=7), ask(12, seed=7, lead=None), ask(12, seed=10**9)])
    assert np.array_equal(codes_of(streamed), codes_of(whole))
    assert np.mean(codes_of(streamed) == codes_of(other)) < 0.2


def test_each_sampler_has_its_own_settings(model, ask):
    ways = [{"talker": Sampler(0)}, {"predictor": Sampler(top_k=1), "talker": Sampler(0)}]
    results = speak_together(model, [ask(2, seed=seed, **way) for way in ways for seed in (1, 10**9)])
    one, another, steady, also_steady = (codes_of(events)[0] for events in results)
    assert one[0] == another[0]
    assert not np.array_equal(one, another)
    assert np.array_equal(steady, also_steady)


def test_the_penalty_covers_every_first_code_however_long_ago(model, ask):
    [events] = speak_together(model, [ask(40, lead=None, talker=Sampler(0), repetition_penalty=1e6)])
    assert len(set(codes_of(events)[:, 0])) == 40


def stepping_in(seconds, model, monkeypatch):
    """Whatever the timing at start-up found on this machine."""
    decoder = model.engine.decoders[model.talker.head]
    monkeypatch.setattr(decoder, "buckets", Buckets(decoder.sizes, (seconds,) * len(decoder.sizes)))
    monkeypatch.setattr(type(decoder), "slowest_seconds", seconds)


def test_a_withheld_frame_is_decoded_but_not_sent(model, ask):
    withheld, whole = speak_together(model, [ask(12, withheld_frames=1), ask(12, lead=None)])
    assert snr_db(audio_of(withheld), audio_of(whole)[SAMPLES_PER_FRAME:]) > 60
    assert Timing([11 * SAMPLES_PER_FRAME]) in withheld


def silencing(model, monkeypatch, frames):
    launch = model.codec.launch

    def silenced(pieces, bucket):
        outputs = launch(pieces, bucket)()
        for piece, pcm in zip(pieces, outputs, strict=True):
            pcm.reshape(len(piece.codes), -1)[np.isin(piece.before + np.arange(len(piece.codes)), frames)] = 3
        return lambda: outputs

    monkeypatch.setattr(model.codec, "launch", silenced)


@pytest.mark.parametrize("lead", [0.0, None])
def test_opening_silence_is_trimmed_and_a_pause_is_not(model, ask, lead, monkeypatch):
    silencing(model, monkeypatch, [0, 1, 2, 4])
    [events] = speak_together(model, [ask(8, lead=lead)])
    assert (np.ptp(audio_of(events).reshape(5, -1), axis=1) > 0).tolist() == [True, False, True, True, True]
    assert Timing([5 * SAMPLES_PER_FRAME]) in events


@pytest.fixture
def ends(model, monkeypatch):
    """Scripts the frame at which each attempt draws the end code; None for never."""
    head, table, script = model.talker.head, model.engine.decoders[model.talker.head]._table, []
    prepare = head._prepare

    def scripted(*arguments):
        logits, fractions = prepare(*arguments)
        is_end = int(table[0, POSITION] + 1 - table[0, PROMPT_LENGTH]) == script[int(table[0, SEED_HIGH]) >> 9]
        logits[:, model.talker.end_token] = 1e4 if is_end else -torch.inf
        return logits, fractions

    monkeypatch.setattr(head, "_prepare", scripted)
    return script


def outcome(model, ask, **changes):
    return speak_together(model, [ask(expected_frames=2, **changes)])[0]


@pytest.mark.parametrize(("script", "lead"), [([6], 0.0), ([0, 6], 0.0), ([None, 6], None), ([None, 6], 0.7)])
def test_a_sentence_that_fails_before_it_is_needed_is_tried_again(model, ask, ends, script, lead, monkeypatch, caplog):
    stepping_in(0.01, model, monkeypatch)  # so a runaway takes 0.33 s
    ends += script
    assert len(audio_of(outcome(model, ask, lead=lead))) == 6 * SAMPLES_PER_FRAME
    assert caplog.text.count("in an attempt") == len(script) - 1


@pytest.mark.parametrize("lead", [0.0, 0.6])
def test_a_runaway_that_is_already_being_heard_is_reported(model, ask, ends, lead, monkeypatch):
    stepping_in(0.01, model, monkeypatch)
    ends += [None]
    first, *_, last = outcome(model, ask, lead=lead)
    assert isinstance(first, Audio)
    assert "ran on without ending" in last.reason


def test_a_sentence_that_is_silent_every_time_is_reported(model, ask, ends, monkeypatch):
    ends += [None, 2, 2, 2]
    silencing(model, monkeypatch, range(100))
    assert outcome(model, ask) == [Failed("Qwen3-TTS made only silence in each of 4 attempts at a sentence")]


def watched(stage, monkeypatch, size):
    sizes, launch = [], stage.launch
    monkeypatch.setattr(
        stage, "launch", lambda inputs, bucket: sizes.extend(map(size, inputs)) or launch(inputs, bucket)
    )
    return sizes


def test_a_cloned_voices_opening_page_and_codec_state_are_made_once_and_not_lent_to_another(model, ask, monkeypatch):
    voice = ask.cloned(SAID, 40, seed=99)
    twin = voice._replace(vector=ask.cloned(seed=1).vector)
    rows = watched(model.engine.prefill, monkeypatch, lambda chunk: len(chunk.tokens))
    frames = watched(model.codec, monkeypatch, lambda piece: len(piece.codes))
    first, again, _ = (
        speak_together(model, [ask(4, voice=each, whole_text=False)])[0] for each in (voice, voice, twin)
    )
    assert (rows, sum(frames)) == ([rows[0], rows[0] - 32, rows[0]], 40 + 3 * 4)
    assert np.array_equal(codes_of(again), codes_of(first))


def test_timing_the_stages_again_spoils_no_kept_page(model, ask):
    segment = ask(4, voice=ask.cloned(SAID * 3, 9))
    [before] = speak_together(model, [segment])
    for stage in model.stages:
        stage.run(stage.example(stage.sizes[-1]), stage.sizes[-1])
    assert np.array_equal(codes_of(speak_together(model, [segment])[0]), codes_of(before))


def test_preempted_streams_keep_their_queued_text_and_their_shared_page(model, ask, monkeypatch):
    voice, preemptions = ask.cloned(SAID, 40), metrics.PREEMPTIONS._value.get()
    segments = [ask(20, SAID, voice, False, seed=n << 32, lead=None, expected_frames=1) for n in range(3)]
    expected = speak_together(model, segments)
    monkeypatch.setattr(model.engine.cache, "pool", PagePool(range(1, 5)))
    for events, alone in zip(speak_together(model, segments), expected, strict=True):
        assert np.array_equal(codes_of(events), codes_of(alone))
    assert metrics.PREEMPTIONS._value.get() > preemptions


@pytest.mark.parametrize("turns", [0, 1, 2, 3, 5, 8])
def test_a_cancel_at_any_moment_frees_the_pages_and_the_slot(model, ask, turns):
    batcher = Batcher({"qwen3-tts": model}, lambda *_: None)
    batcher.submit("key", ask(100, voice=ask.cloned(SAID, 5, seed=turns)))
    for _ in range(turns):
        batcher.collect()
        batcher.launch()
    batcher.cancel("key")
    batcher.collect()
    assert len(batcher) == 0


def test_eight_bit_weights_and_cache_stay_near_full_precision(model, ask):
    narrow, hidden = loaded(weights="fp8", kv_cache="int8")[0], []
    for each in (model, narrow):
        each.engine.cache.pool = PagePool(range(1, each.engine.cache.pages))
        speak_together(each, [ask(2)])
        hidden.append(each.engine.cache.hidden[32:44])  # of the prompt
    assert 15 < snr_db(*hidden) < 60
