import msgspec
import numpy as np
import pytest
import torch

from evenvox.engine.errors import SpeechError
from evenvox.engine.frontend.catalog import Catalog
from evenvox.engine.models import Source, open_card, prepare
from evenvox.engine.models.chattts.details import MAX_PROMPT_TOKENS, Details
from evenvox.engine.models.chattts.narrator import MAX_PHRASE_CODES, SAMPLE_ATTEMPTS
from evenvox.engine.models.chattts.vocabulary import STRUCTURAL_TAGS
from evenvox.engine.models.chattts.voice import MAX_VOICE_CODES
from evenvox.engine.options import Options
from evenvox.engine.text import Sentence
from support.chattts import checkpoint, oracle

SAMPLE = "This sentence is long enough to carry a voice."
TEXTS = [
    "Hello world, this is a test.",
    "Don't go! Why not? She said: \"because (I think) it's late\"; fine...",
    "So [uv_break] that is it [laugh][lbreak]",
    "今天天气很好,我们去公园吧!你去吗?",
    "他说：“《红楼》很好看”；我也[uv_break]喜欢、真的。",
    "我们用 Python 写代码, 很快.",
]


@pytest.fixture(scope="module")
def card(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EVENVOX_CACHE", str(tmp_path_factory.mktemp("cache")))
        return open_card(prepare(f"chattts:{checkpoint()}"))


@pytest.fixture(scope="module")
def seeded_card():
    return open_card(Source("chattts", "", seeded=True))


def narrator(card, **options):
    return card.narrator("default", Options(**options))


def speak(narrator, text):
    """The tokens and details of a text that is one phrase."""
    (phrase,) = narrator.phrases(Sentence(text, (), 0.0))
    return phrase.tokens, msgspec.msgpack.decode(narrator.details(phrase), type=Details)


def phrases(card, text, **options):
    """Through the text reader, as a request goes."""
    _, _, stream = Catalog([card]).open(Options(**options))
    stream.push(text)
    stream.flush()
    reader = narrator(card, **options)
    return [phrase for sentence in iter(stream.pop, None) for phrase in reader.phrases(sentence)]


def codes(count):
    return np.random.default_rng(0).integers(625, size=(count, 4), dtype=np.int16)


def prompt_rows(tokens, details):
    text = [[token] * 4 for token in (*details.before, *tokens, *details.after)]
    return text + np.frombuffer(details.voice_codes, np.int16).reshape(-1, 4).tolist()


def upstream_text(text):
    return oracle().normalizer(text, do_homophone_replacement=False)


def upstream_rows(text, style="[speed_5]", transcript=None, voice_codes=None):
    prompts = oracle().speaker.decorate_code_prompts([upstream_text(text)], style, transcript, "a speaker")
    voice = None if voice_codes is None else torch.from_numpy(voice_codes.T)
    return oracle().tokenizer.encode(prompts, 4, voice)[0][0].tolist()


@pytest.mark.parametrize("text", TEXTS)
def test_the_prompt_equals_the_packages(card, text):
    tokens, details = speak(narrator(card), text)
    assert prompt_rows(tokens, details) == upstream_rows(text)
    assert details.before[details.speaker_position] == oracle().tokenizer.spk_emb_ids


def test_the_prompt_with_a_remembered_voice_equals_the_packages(card):
    reader = narrator(card, prompt="[speed_3] [oral_2]")
    speak(reader, SAMPLE)
    reader.remember(codes(150).tobytes())
    assert prompt_rows(*speak(reader, TEXTS[1])) == upstream_rows(TEXTS[1], "[speed_3][oral_2]", SAMPLE, codes(150))


def test_the_refine_prompt_equals_the_packages_and_takes_the_style_but_not_the_speed(card):
    tokens, details = speak(narrator(card, refine_text=True, prompt="[oral_2][speed_7][break_6]"), TEXTS[0])
    refinement, tokenizer = details.refinement, oracle().tokenizer
    upstream = tokenizer.encode(oracle().speaker.decorate_text_prompts([TEXTS[0]], "[oral_2][break_6]"), 4)[0]
    assert [*refinement.before, *tokens, *refinement.after] == upstream[0, :, 0].tolist()
    assert refinement.end_token == tokenizer.eos_token
    assert prompt_rows(tokens, details) == upstream_rows(TEXTS[0], "[speed_7]")
    dropped = set(refinement.dropped_tokens)
    assert dropped >= {*range(tokenizer.break_0_ids, tokenizer.len), *map(card.tokenizer.ids.get, STRUCTURAL_TAGS)}
    assert dropped.isdisjoint([*tokens, card.tokenizer.ids["[uv_break]"], card.tokenizer.ids["[laugh]"]])


@pytest.mark.parametrize("normalize", [True, False])
def test_prosody_tags_are_tokens_and_structural_tags_are_not(card, normalize):
    text = f"Well [laugh] then {' '.join(STRUCTURAL_TAGS)} [[Stts]] [St[spk_emb]ts] ［Ptts］ [UNK] [uv_break] stop."
    tokens = [token for phrase in phrases(card, text, normalize=normalize) for token in phrase.tokens]
    assert {card.tokenizer.ids["[laugh]"], card.tokenizer.ids["[uv_break]"]} <= set(tokens)
    assert set(tokens).isdisjoint(card.tokenizer.control_tokens)


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("Café naïve Straße Łódź Ærø", "cafe naive strasse lodz aero"),
        ("cafe\u0301s ｆｉne", "cafes fine"),
        ("twenty-one - and/or", "twenty one, and or"),
        ("it’s — well…", "its, well."),
        ("二〇二四", "二零二四"),
    ],
)
def test_text_is_folded_to_what_the_model_reads(card, written, read):
    assert card.tokenizer.encode(written) == card.tokenizer.encode(read)


@pytest.mark.parametrize("word", ["привет", "こんにちは", "42", "㐂", "नमस"])
def test_a_word_that_the_model_cannot_read_is_an_error_that_quotes_it(card, word):
    with pytest.raises(SpeechError, match=word) as caught:
        speak(narrator(card), f"Say {word} now.")
    assert (caught.value.code, caught.value.param) == ("invalid_request", "text")


@pytest.mark.parametrize("text", ["", "...", '"?"', "[speed_3]."])
def test_a_sentence_with_nothing_to_hear_has_no_phrase(card, text):
    assert narrator(card).phrases(Sentence(text, (), 0.0)) == []


@pytest.mark.parametrize(
    ("options", "field"),
    [
        ({"prompt": "[Stts]"}, "prompt"),
        ({"prompt": "[speed_5] cheerful"}, "prompt"),
        ({"prompt": "[oral_10]"}, "prompt"),
        ({"prompt": "[speed_5"}, "prompt"),
        ({"top_k": 0}, "top_k"),
        ({"min_tokens": 9, "max_tokens": 8}, "min_tokens"),
        ({"language": "de"}, "language"),
    ],
)
def test_an_option_that_cannot_be_honoured_is_refused_by_name(card, options, field):
    with pytest.raises(SpeechError, match=field) as caught:
        narrator(card, **options)
    assert caught.value.param == field


@pytest.mark.parametrize(("prompt", "tag"), [(None, "[speed_5]"), ("[speed_2]", "[speed_2]")])
def test_speed_is_left_to_the_front_end_and_changes_no_tag(card, prompt, tag):
    details = speak(narrator(card, speed=1.5, prompt=prompt, language="zh-cn"), "Hi.")[1]
    assert (details.before[-1], card.own_speed(1.5)) == (card.tokenizer.ids[tag], 1)


def test_sampling_options_reach_the_model_and_leave_the_expected_length_alone(card):
    options = {
        "temperature": 0.0,
        "top_p": 0.5,
        "top_k": 3,
        "repetition_penalty": 1.2,
        "min_tokens": 2,
        "max_tokens": 9,
    }
    details, plain = speak(narrator(card, **options), SAMPLE)[1], speak(narrator(card), SAMPLE)[1]
    assert {name: getattr(details, name) for name in options} == options
    assert (plain.min_tokens, plain.max_tokens, plain.expected_codes) == (0, None, details.expected_codes)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("The quick brown fox jumps over the lazy dog.", 3), ("今天天气很好，我们去公园散步吧。", 3.6)],
)
def test_the_expected_length_is_that_of_natural_speech_with_either_vocabulary(card, seeded_card, text, seconds):
    expected = speak(narrator(card), text)[1].expected_codes
    assert expected == pytest.approx(seconds * 46.9, rel=0.15)
    assert speak(narrator(seeded_card), text)[1].expected_codes == expected
    assert speak(narrator(card), f"{text}[lbreak]")[1].expected_codes > expected + 20


def test_seeded_weights_speak_for_the_expected_length_unless_told_otherwise(seeded_card):
    def limits(**options):
        details = speak(narrator(seeded_card, **options), SAMPLE)[1]
        return details.min_tokens, details.max_tokens

    expected = speak(narrator(seeded_card), SAMPLE)[1].expected_codes
    assert limits() == (expected, expected)
    assert limits(max_tokens=10) == (10, 10)
    assert limits(min_tokens=800) == (800, 800)
    assert limits(min_tokens=0, max_tokens=800) == (0, 800)


@pytest.mark.parametrize("text", ["我们去公园散步，" * 40, "好" * 200, "[llbreak]" * 60, "x" * 900, "q z " * 200])
def test_a_long_sentence_is_divided_with_nothing_lost_and_fits_beside_the_longest_voice(card, text):
    reader = narrator(card, prompt="[oral_1]" * 25)
    speak(reader, "q " * 70)
    reader.remember(codes(MAX_VOICE_CODES).tobytes())
    parts = reader.phrases(Sentence(text, (), 0.0))
    names = {token: piece.removeprefix("##") for piece, token in card.tokenizer.ids.items()}
    assert "".join(names[token] for part in parts for token in part.tokens) == text.replace(" ", "")
    for part in parts:
        details = msgspec.msgpack.decode(reader.details(part), type=Details)
        assert MAX_VOICE_CODES < len(prompt_rows(part.tokens, details)) <= MAX_PROMPT_TOKENS
        assert details.expected_codes <= MAX_PHRASE_CODES


def test_a_phrase_is_timed_as_one_word_as_it_was_written(card):
    timed = phrases(card, "It costs $5, Dr. Li. 我有3个问题。", timestamps=True)
    assert [list(phrase.words) for phrase in timed] == [[("It costs $5, Dr. Li.", 0, 1)], [("我有3个问题。", 0, 1)]]
    long = "我们去公园散步，" * 12 + "好。"
    assert "".join(word.text for phrase in phrases(card, long, timestamps=True) for word in phrase.words) == long


def test_the_first_phrase_that_can_carry_a_voice_prompts_all_later_ones(card):
    reader = narrator(card)
    assert (speak(reader, "Hi.")[1].wants_codes, reader.awaits_memory) == (False, False)
    _, first = speak(reader, SAMPLE)
    assert (first.wants_codes, reader.awaits_memory, first.voice_codes) == (True, True, b"")
    reader.remember(codes(150).tobytes())
    assert not reader.awaits_memory
    for text in (SAMPLE, "Bye."):
        later = speak(reader, text)[1]
        assert (later.wants_codes, later.voice_codes, later.speaker) == (False, codes(150).tobytes(), first.speaker)


def test_a_text_of_long_sentences_still_yields_a_voice_prompt(card):
    reader = narrator(card)
    first = reader.phrases(Sentence("我们一起去公园散步，" * 7, (), 0.0))[0]
    assert msgspec.msgpack.decode(reader.details(first), type=Details).wants_codes


@pytest.mark.parametrize("count", [None, 5, MAX_VOICE_CODES + 1])
def test_codes_that_never_come_or_do_not_match_their_text_are_given_up_on(card, count):
    reader = narrator(card)
    asked = []
    for _ in range(SAMPLE_ATTEMPTS + 1):
        details = speak(reader, SAMPLE)[1]
        asked.append(details.wants_codes)
        assert not details.voice_codes
        if count and details.wants_codes:
            reader.remember(codes(count).tobytes())
    assert asked == [True] * SAMPLE_ATTEMPTS + [False]
    assert not reader.awaits_memory


def test_speech_cut_by_max_tokens_is_no_voice_prompt(card):
    reader = narrator(card, max_tokens=60)
    speak(reader, SAMPLE)
    reader.remember(codes(60).tobytes())
    assert not speak(reader, SAMPLE)[1].voice_codes
