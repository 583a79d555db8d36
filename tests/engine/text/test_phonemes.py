import json
import os
import subprocess
import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import espeakng_loader
import pytest
from piper.phonemize_espeak import EspeakPhonemizer

from evenvox.engine.errors import SpeechError
from evenvox.engine.models.piper.store import download
from evenvox.engine.text.phonemes import BETWEEN_LINES, espeak, locate_words, remembering
from support.voices import SENTENCES


@pytest.fixture(scope="module")
def oracle():
    return EspeakPhonemizer()


@pytest.mark.parametrize(
    ("language", "text"),
    [
        *((language, text) for language in ("en", "en-us") for text in SENTENCES),
        ("en", '"Wait," she said, "is it really you?"'),
        ("en", "It was (as ever) late; nobody minded: fine."),
        ("en", "He left — quickly, too!"),
        ("en", "What?! No way."),
        ("en", "I got an A."),
        ("en", "It costs 3.5 or 1,000 at 10:30."),
        ("en", "'Tis the dogs' bone, e.g. this one"),
        ("en-us", "The idea of a radio area."),
        ("fr", "Bonjour, le week-end est là !"),
        ("es-419", "¿Qué tal, amigo?"),
        ("ru", "Привет, мир!"),
        ("ar", "مرحبا، كيف حالك؟"),
        ("nb", "Hei, går det bra?"),
        ("vi", "Xin chào, bạn khỏe không?"),
    ],
)
def test_phonemes_are_those_of_piper_tts(oracle, language, text):
    theirs = " ".join("".join(sentence).strip() for sentence in oracle.phonemize(language, text))
    if language.startswith("en"):
        theirs = theirs.replace("ʲ", "")  # its build of espeak adds this glide between vowels
    assert unicodedata.normalize("NFD", espeak().phonemes(text, language)) == theirs.strip()


def test_every_language_on_the_hub_has_phonemes():
    families = {voice["language"]["family"] for voice in json.loads(download("voices.json").read_bytes()).values()}
    languages = sorted(families | {"pt-br", "cmn", "nb", "es-419", "en-gb-x-rp", "en_US"})
    assert [language for language in languages if len(espeak().phonemes("384", language)) < 8] == []


def test_an_unknown_language_is_refused_and_disturbs_no_other():
    before = espeak().phonemes("water", "en-us")
    with pytest.raises(SpeechError, match="'xx' is not one that espeak-ng knows"):
        espeak().phonemes("water", "xx")
    assert espeak().phonemes("water", "en-us") == before != espeak().phonemes("water", "en")


def test_threads_with_different_languages_do_not_mix():
    languages = ["en", "de", "fr", "es"] * 50
    with ThreadPoolExecutor(4) as threads:
        together = list(threads.map(lambda language: espeak().phonemes("384, 17.", language), languages))
    assert together == [espeak().phonemes("384, 17.", language) for language in languages]


def test_espeak_loads_from_a_path_longer_than_its_buffer(tmp_path):
    packages = tmp_path / ("long" * 50)
    packages.mkdir()
    (packages / "espeakng_loader").symlink_to(Path(espeakng_loader.__file__).parent)
    script = (
        "import espeakng_loader; assert len(espeakng_loader.get_data_path()) > 200\n"
        "from evenvox.engine.text.phonemes import espeak; print(espeak().phonemes('Hallo', 'de'))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"PYTHONPATH": str(packages)})
    assert printed.decode().strip() == espeak().phonemes("Hallo", "de")


def test_each_line_is_read_as_if_it_were_alone():
    words = ["in", "the", "", "end,", "—", "a", "7" * 40, "A."]
    together = espeak().phonemes("\n".join(words), "en")
    assert together.split(BETWEEN_LINES) == [espeak().phonemes(word, "en") for word in words]


def test_a_word_alone_is_asked_for_once_in_each_language_and_few_are_kept(monkeypatch):
    text, reader = "in\nthe\n\nend,\nthe", remembering.RememberingEspeak(espeak().children)
    expected = {language: espeak().phonemes(text, language) for language in ("en", "de")}
    assert {language: reader.phonemes(text, language) for language in expected} == expected
    with monkeypatch.context() as patch:
        patch.setattr(reader, "children", None)
        assert reader.phonemes("the", "de") == espeak().phonemes("the", "de")
    monkeypatch.setattr(remembering, "MOST_WORDS", 2)
    assert reader.phonemes("in\nwater", "en") == espeak().phonemes("in\nwater", "en")
    assert len(reader._known) == 1


def located(text):
    sentence = espeak().phonemes(text, "en")
    spans = locate_words([espeak().phonemes(word, "en") for word in text.split()], sentence)
    return [sentence[start:end] for start, end in spans]


def test_words_that_espeak_joins_are_told_apart():
    assert located("It was in the box.") == ["ɪt", "wɒz", "ɪn", "ðə", "bˈɒks"]
    assert located("Pay for a cup of the tea.") == ["pˈeɪ", "fəɹ", "ə", "kˈʌp", "ɒv", "ðə", "tˈiː"]


def test_a_word_that_espeak_splits_stays_one():
    assert located("Take 384 now") == ["tˈeɪk", "θɹˈiːhˈʌndɹɪdən ˈeɪti fˈɔː", "nˈaʊ"]


def test_repeated_words_each_get_their_own_place():
    assert located("five, five, five, five five five") == ["fˈaɪv"] * 6


def test_a_word_that_could_start_in_two_places_starts_in_the_earlier():
    assert locate_words(["a", "b"], "a b b") == [(0, 1), (2, 5)]


def test_words_without_phonemes_get_empty_spans():
    assert locate_words(["", "a", ""], "a.") == [(0, 0), (0, 1), (2, 2)]
    assert locate_words([], "") == []
