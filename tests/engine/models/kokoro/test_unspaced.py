"""Mandarin and Japanese. The expected phonemes are those of misaki 0.9.4, which Kokoro was trained on."""

import random
import sys

import psutil
import pytest

from evenvox.engine.errors import SpeechError
from evenvox.engine.frontend.catalog import Catalog
from evenvox.engine.models import open_card
from evenvox.engine.models.kokoro import extras, japanese
from evenvox.engine.models.kokoro.phonemes import TOKEN_IDS
from evenvox.engine.options import Options
from evenvox.engine.text import Pronunciation, Sentence
from support.kokoro import card, published

SYMBOLS = {number: symbol for symbol, (number,) in TOKEN_IDS.items()}
JAPANESE, MANDARIN = "jf_alpha", "zf_xiaobei"
DEBRIS = [*"あっンーゃ々ヴｶﾞ漢𠮷〇09.,-−:/%¥()「」。、！ aZ'\"Ж한٣½〜・…_", "9" * 60, "ア" * 150, "a" * 120, "一" * 90]


def phrases(text, voice, **fields):
    _, narrator, stream = Catalog([card()]).open(Options(voice=voice, timestamps=True, stream=False, **fields))
    stream.push(text)
    stream.flush()
    return [phrase for sentence in iter(stream.pop, None) for phrase in narrator.phrases(sentence)]


def spelled(tokens):
    return "".join(SYMBOLS[token] for token in tokens if token)


def timed(text, voice):
    (phrase,) = phrases(text, voice)
    return [(word, spelled(phrase.tokens[start:end])) for word, start, end in phrase.words]


@pytest.mark.parametrize(
    ("voice", "text", "phonemes"),
    [
        (
            MANDARIN,
            "银行下午五点关门，你最好早点儿去。",
            "i↗nxa↗ŋ ɕja↘u↓ u↓tjɛ↓n kwa→nmə↗n, ni↓ ʦwei↘xau↓ ʦau↓tjɛ↓nɚ↗ ʨʰy↘.",
        ),
        (MANDARIN, "女儿每天晚上都要练习钢琴。", "ny↓ɚ↗ mei↓tʰjɛ→nwa↓nʂa↘ŋ tou→ jau↘ ljɛ↘nɕi↗ ka→ŋʨʰi↗n."),
        (MANDARIN, "嗯，好的，我们明天见！", "n↗, xau↓ tɤ, wo↓mən mi↗ŋtʰjɛ→n ʨjɛ↘n!"),
        (
            MANDARIN,
            "她穿着一件绿色的裙子，站在窗户旁边。",
            "tʰa→ ꭧʰwa→nꭧɤ i→ʨjɛ↘n ly↘sɤ↘ tɤ ʨʰy↗nʦɨ, ꭧa↘n ʦai↘ ꭧʰwa→ŋxu↘ pʰa↗ŋpjɛ→n.",
        ),
        (JAPANESE, "午後から風が強くなるでしょう。", "ɡoɡo kaɾa kaʣe ɡa ʦɨjokɯ naɾɯ deɕoː."),
        (JAPANESE, "お支払い方法を選んでください。", "o ɕihaɾai hoːhoː o eɾande kɯdasai."),
        (JAPANESE, "このレストランは魚料理が有名です。", "kono ɾesɨtoɾaɴ βa sakana ɾʲoːɾʲi ɡa jɯːmeː desɨ."),
        (
            JAPANESE,
            "パスワードを忘れた場合は、こちらに連絡してください。",
            "pasɨβaːdo o βasɨɾeta baai βa, koʨiɾa ɲi ɾenɾakɯ ɕite kɯdasai.",
        ),
        (JAPANESE, "窓を開けると、涼しい空気が入ってきた。", "mado o akeɾɯ to, sɨzɨɕiː kɯːkʲi ɡa haiʔte kʲita."),
    ],
    ids=lambda value: value if value.isascii() else "",
)
def test_phonemes_are_those_that_kokoro_learnt(voice, text, phonemes):
    assert [spelled(phrase.tokens) for phrase in phrases(text, voice)] == [phonemes]


def test_a_japanese_number_sounds_as_its_counter_needs_and_is_timed_as_written():
    assert timed("3/20の7:05に3本、-2℃。", JAPANESE) == [
        ("3/20", "saŋɡaʦɨ haʦɨka"),
        ("の", "no"),
        ("7:05", "ɕiʨiʥi ɡoɸɯɴ"),
        ("に", "ɲi"),
        ("3", "sam"),
        ("本、", "boɴ"),
        ("-2℃。", "mainasɨ ɲido"),
    ]


def test_each_chinese_character_is_timed_and_latin_words_are_english():
    assert timed("银行有15个app。", MANDARIN) == [
        ("银", "i↗n"),
        ("行", "xa↗ŋ"),
        ("有", "jou↓"),
        ("15", "ʂɨ↗u↓"),
        ("个", "kɤ↘"),
        ("app。", "ˈæp"),
    ]


@pytest.mark.parametrize(
    ("voice", "text", "ipa", "phonemes"),
    [(JAPANESE, "明日です。", "asɯ", "asɯ desɨ."), (MANDARIN, "几几吧。", "tɕi˧˥tɕi˥", "ʨi↗ʨi→ pa.")],
)
def test_the_callers_own_phonemes_win(voice, text, ipa, phonemes):
    sentence = Sentence(text, (), 0.0, pronunciations=[Pronunciation(ipa, 0, 2)])
    (phrase,) = card().narrator(voice, Options()).phrases(sentence)
    assert spelled(phrase.tokens) == phonemes


@pytest.mark.parametrize("voice", [JAPANESE, MANDARIN])
def test_damaged_text_gives_words_in_order_within_their_phrase(voice):
    rng = random.Random(voice)
    for attempt in range(30):
        text = "漢" + "".join(rng.choices(DEBRIS, k=rng.randint(1, 30)))
        spoken = phrases(text, voice, normalize=bool(attempt % 2))
        assert spoken, text
        for phrase in spoken:
            edges = [edge for _, *span in phrase.words for edge in span]
            assert edges == sorted(edges), text
            assert all(0 < edge < len(phrase.tokens) for edge in edges), text


@pytest.mark.parametrize(("voice", "extra"), [(JAPANESE, "ja"), (MANDARIN, "zh")])
def test_without_its_extra_a_voice_is_unlisted_and_refused_with_the_command(voice, extra, monkeypatch):
    monkeypatch.setattr(extras.Extra, "is_installed", lambda _: False)
    bare = open_card(published())
    assert voice not in bare.voices
    with pytest.raises(SpeechError, match=rf"pip install '\.\[{extra}\]'"):
        Catalog([bare]).open(Options(voice=voice))


def test_open_jtalk_runs_in_a_process_whose_end_ends_no_other():
    before = phrases("今日は3人です。", JAPANESE)
    (child,) = psutil.Process(japanese._open_jtalk._host.pid).children()
    child.kill()
    child.wait(10)
    assert phrases("今日は3人です。", JAPANESE) == before
    assert "pyopenjtalk" not in sys.modules
