"""Written text against its spoken form. All the cases are model-written and model-labelled.

In `cases.jsonl`, one wording of each entry of `say` must be spoken and nothing in `never` may be.
`readings.txt` has exact readings in pairs of lines, with `⏎` for a line break and `‖` between sentences.
"""

import json
import re
import sys
from pathlib import Path

import pytest

from evenvox.engine.text import chinese, load_language
from evenvox.engine.text.phonemes import espeak

HERE = Path(__file__).parent
CASES = [json.loads(line) for line in (HERE / "cases.jsonl").read_text(encoding="utf-8").splitlines()]
READINGS = [pair.splitlines() for pair in (HERE / "readings.txt").read_text(encoding="utf-8").split("\n\n")]


def comparable(text, language):
    words = re.findall(r"[\w']+", text.lower())
    return f" {' '.join(words)} " if language == "en" else "".join(words)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_each_kind_of_text_is_read_as_a_person_would(say, case):
    language = "en" if case["lang"] == "en" else "zh"
    if language == "zh":
        pytest.importorskip("wetext")
    sentences = say(case["text"], language)
    spoken = comparable(" ".join(sentences), language)
    for wordings in case["say"]:
        assert any(comparable(wording, language) in spoken for wording in wordings), spoken
    assert not [word for word in case["never"] if comparable(word, language) in spoken]
    assert len(sentences) == case.get("sentences", len(sentences))


@pytest.mark.parametrize(("written", "spoken"), READINGS, ids=[written[:40] for written, _ in READINGS])
def test_english_readings_hold_whole_and_a_character_at_a_time(say, written, spoken):
    written = written.replace("⏎", "\n")
    assert " ‖ ".join(say(written)) == spoken
    assert comparable(" ".join(say(list(written))), "en") == comparable(spoken, "en")


@pytest.mark.parametrize(
    ("language", "spoken"),
    [
        ("en", "March fourth"),
        ("en-us", "March fourth"),
        ("en_GB", "the third of April"),
        ("en-AU", "the third of April"),
    ],
)
def test_the_region_decides_between_day_and_month(say, language, spoken):
    assert say("3/4/2025", language) == [f"{spoken}, twenty twenty-five"]


@pytest.mark.parametrize(
    ("written", "sounds"),
    [
        ("GPUs are NASA's.", ["juːz", "næsɐz"]),
        ("The FBI's CEOs sent PDFs, IDs and GIFs.", ["biːaɪz", "oʊz", "ɛfs", "diːz", "ɡɪfs"]),
        ("The IAEA wants your ZIP code.", ["aɪeɪiːeɪ", "zɪp"]),
        ("XIV", ["fɔːɹtiːn"]),
    ],
)
def test_espeak_says_capitals_as_people_do(say, written, sounds):
    phonemes = re.sub("[ˈˌ ]", "", espeak().phonemes(say(written)[0], "en-us"))
    assert [sound for sound in sounds if sound not in phonemes] == []
    assert "ɹoʊmən" not in phonemes


def test_other_languages_get_the_clean_up_but_no_english(say):
    assert say("Den 3. maj kom **Dr. Holm** 😀 hjem 14:30. Han betalte 5 % & $3.", "da") == [
        "Den 3. maj kom Dr. Holm hjem 14:30.",
        "Han betalte 5 % & $3.",
    ]


def test_joiners_stay_in_the_scripts_that_spell_with_them(say):
    assert say("می\u200cروم", "fa") == ["می\u200cروم"]
    assert say("in\u200dside") == ["inside"]


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("他得了第2名，2月2日下午2点领奖。", "他得了第二名，二月二日下午两点领奖。"),
        ("验证码是482913，请在5分钟内输入。", "验证码是四八二九幺三，请在五分钟内输入。"),
        ("增长了12.5%，达到3.2亿元。", "增长了百分之十二点五，达到三点二亿元。"),
        ("他住在302室，有2 个耳机😀！", "他住在三零二室，有两 个耳机！"),
        ('他说"3"个', '他说"三"个'),
        ("我有3只猫，and 2 dogs.", "我有三只猫，and two dogs."),
    ],
)
@pytest.mark.parametrize("language", ["cmn", "en"])
def test_each_clause_of_mixed_text_is_read_in_its_own_language(say, language, written, spoken):
    pytest.importorskip("wetext")
    assert say(written, language) == [spoken]


def test_a_chinese_character_does_not_make_english_text_chinese(say):
    assert say("The character 水 has 4 strokes.") == ["The character 水 has four strokes."]


def refuse(text):
    raise AssertionError(text)


@pytest.mark.parametrize("normalizer", [None, refuse], ids=["missing", "raising"])
def test_chinese_numbers_are_still_words_without_wetext(say, monkeypatch, normalizer):
    monkeypatch.setattr(chinese, "load", lambda: normalizer)
    assert say("2025年有10015人，占12.5%，共110个。", "zh") == [
        "二零二五年有一万零一十五人，占百分之十二点五，共一百一十个。"
    ]
    assert say("气温是-5度。", "zh") == ["气温是负五度。"]
    assert "负" not in say("要3-5天，从8点-9点。", "zh")[0]


def test_the_missing_extra_is_reported_once_and_only_when_a_number_needs_it(say, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "wetext", None)
    monkeypatch.setattr(chinese, "load", chinese.load.__wrapped__)
    chinese._warn_once.cache_clear()
    load_language("zh")
    say("共110个。", "zh")
    assert not caplog.records
    say("在12:30或14:45。", "zh")
    assert ["extra `zh`" in record.message for record in caplog.records] == [True]
