import pytest

from evenvox.engine.text import Lexicon


@pytest.fixture
def words(speak):
    return lambda *args, **options: [
        (word.text, sentence.text[word.start : word.end])
        for sentence in speak(*args, **options)
        for word in sentence.words
    ]


def test_a_word_is_as_written_without_its_markup(words):
    assert words("I **don’t** owe [$4.50](http://a.example) 🎉 — yet.") == [
        ("I", "I"),
        ("don’t", "don't"),
        ("owe", "owe"),
        ("$4.50", "four dollars and fifty cents,"),
        ("yet.", "yet."),
    ]


def test_words_that_are_read_together_each_get_their_share(words):
    assert words("$3.2 million, 23 kg, 6:30 pm") == [
        ("$3.2", "three point two"),
        ("million,", "million dollars,"),
        ("23", "twenty-three"),
        ("kg,", "kilograms,"),
        ("6:30", "six thirty"),
        ("pm", "P M"),
    ]


def test_a_respelled_word_keeps_its_spelling(words):
    assert words("Use SQL", lexicon=Lexicon({"SQL": "ess cue ell"})) == [("Use", "Use"), ("SQL", "ess cue ell")]


def test_a_word_longer_than_the_limit_is_reported_once(words):
    assert [written for written, _ in words("Say 1234567891234 now", max_chars=30)] == ["Say", "1234567891234", "now"]


def test_chinese_words_are_characters_numbers_and_latin_words(words):
    assert words("用Python写28个。", "zh") == [
        ("用", "用"),
        ("Python", "Python"),
        ("写", "写"),
        ("28", "二十八"),
        ("个。", "个。"),
    ]
