"""From a sentence to phonemes, for Piper and Kokoro in both accents."""

import re
from functools import cache

import pytest

from evenvox.engine.errors import SpeechError
from evenvox.engine.options import Options
from evenvox.engine.text.phonemes import espeak
from evenvox.engine.text.sentence import Alignment, Pronunciation, Sentence
from support import kokoro
from support.awkward import LANGUAGES
from support.voices import MEDIUM, SENTENCES, card_of

ENGLISH = ("piper en", "piper en-us", "kokoro en-gb", "kokoro en-us")


@cache
def narrator(name):
    family, language = name.split()
    options = Options(language=language, timestamps=True, stream=False)
    return card_of(MEDIUM).narrator(MEDIUM, options) if family == "piper" else kokoro.card().narrator("af_sky", options)


def sentence(text):
    """`{word|IPA}` gives a word's phonemes."""
    given = []
    while found := re.search(r"\{(.*?)\|(.*?)\}", text):
        given.append(Pronunciation(found[2], found.start(), found.start() + len(found[1])))
        text = text[: found.start()] + found[1] + text[found.end() :]
    return Sentence(text, Alignment(text, text).words, 0.0, pronunciations=given)


def said(name, text):
    return narrator(name).transcribe(sentence(text), with_spans=False).phonemes


def words(name, text):
    return dict(narrator(name).pronounced(sentence(text)))


@pytest.mark.parametrize(
    ("ipa", "spellings"),
    [
        ("təˈmeɪ.toʊ", "təmˈeɪtəʊ təmˈeɪtoʊ təmˈAtQ təmˈAtO"),
        ("/ˈt͡ʃɝt͡ʃ/", "tʃˈɜːtʃ tʃˈɜːtʃ ʧˈɜːʧ ʧˈɜɹʧ"),
        ("'gri:n", "ɡɹˈiːn ɡɹˈiːn ɡɹˈiːn ɡɹˈin"),
        ("niv", "nˈiːv nˈiːv nˈiːv nˈiv"),
        ("bed", "bˈɛd bˈɛd bˈɛd bˈɛd"),
        ("kˈOkəɹO", "kˈəʊkəɹəʊ kˈoʊkəɹoʊ kˈQkəɹQ kˈOkəɹO"),
        ("ˈhɑt.ʃɑt", "hˈɒtʃɒt hˈɑːtʃɑːt hˈɒtʃɒt hˈɑtʃɑt"),
        ("ˈbæt.l̩", "bˈatəl bˈætəl bˈatᵊl bˈætᵊl"),
        ("ˈwɔ.ɾɚ", "wˈɔːtə wˈɔːɾɚ wˈɔːtə wˈɔTəɹ"),
        ("skwɛə(ɹ)", "skwˈeə skwˈɛɹ skwˈɛː skwˈɛɹ"),
        ("ˌkʰæŋɡəˈɹuː", "kˌaŋɡəɹˈuː kˌæŋɡəɹˈuː kˌaŋɡəɹˈuː kˌæŋɡəɹˈu"),
    ],
)
def test_ipa_as_people_write_it_is_spelled_as_each_voice_learnt(ipa, spellings):
    assert [said(name, f"{{word|{ipa}}}") for name in ENGLISH] == spellings.split()


@pytest.mark.parametrize(
    ("name", "ipa", "phonemes"),
    [
        ("piper de", "ˈhɔʏ̯zɐ", "hˈɔøzɜ"),
        ("piper de", "ˈʁaɪ̯zn̩", "rˈaɪzən"),
        ("piper de", "ˈmʏnçn̩", "mˈʏnc\u0327ən"),
        ("kokoro fr-fr", "bɔ̃.ʒur", "bɔ̃ʒˈuʁ"),
        ("kokoro es", "ˈmu.t͡ʃo", "mˈuʧo"),
        ("kokoro it", "ˈpit.t͡sa", "pˈitʦa"),
        ("kokoro pt-br", "ˈpɐ̃w̃", "pˈɐ̃w̃"),
    ],
)
def test_ipa_is_spelled_for_other_languages(name, ipa, phonemes):
    assert said(name, f"{{word|{ipa}}}") == phonemes


@pytest.mark.parametrize("name", [*ENGLISH, "kokoro es"])
@pytest.mark.parametrize("symbol", "Zж$")
def test_a_symbol_that_a_voice_cannot_say_is_refused_by_name(name, symbol):
    with pytest.raises(SpeechError, match=re.escape(f"{symbol!r} (U+{ord(symbol):04X}")):
        said(name, f"{{word|ˈa{symbol}}}")


@pytest.mark.parametrize("ipa", [".", "ˈ", "-"])
def test_phonemes_without_a_sound_are_refused(ipa):
    with pytest.raises(SpeechError, match="hold no sound"):
        said("kokoro en-us", f"{{word|{ipa}}}")


def test_the_words_around_given_phonemes_keep_their_stress_and_linking():
    assert said("piper en", "For the {x|ˈæpəl} in a {y|kɑː(ɹ)} is to {z|iːt}, Al.") == said(
        "piper en", "For the apple in a car is to eat, Al."
    )
    assert said("piper fr", "Les {x|ɑ̃.fɑ̃} jouent.") == said("piper fr", "Les enfants jouent.")
    assert said("kokoro en-us", "The {x|ˈifə}'s non-{y|kæt}.") == "ði ˈifəz nˈɑn kˈæt."


def test_given_phonemes_keep_their_place_in_every_language():
    for language in [*LANGUAGES[::4], "hyw"]:  # its rules change the stand-in
        phonemes = said(f"piper {language}", "1 {x|ʃʒ} 2 {y|ʒʃ}, 3")
        before, between, after = re.split(" ?(?:ʃʒ|ʒʃ),? ?", phonemes)
        assert [len(part.split()) for part in (before, between, after)] == [
            len(espeak().phonemes(number, language).split()) for number in "123"
        ], language


@pytest.mark.parametrize("name", ENGLISH)
def test_timestamps_find_the_words_in_and_around_given_phonemes(name):
    text = "Then {New York|nu ˈjɛk} met {Al|ˈsɪmbɪ}, {San Jo|ˈsɛnfɛl} and 北京 too."
    found = words(name, text)
    assert list(found) == ["Then", "New", "York", "met", "Al,", "San", "Jo", "and", "北", "京", "too."]
    assert [found[word] for word in ("York", "met", "Al,")] == ["jˈɛk", "mˈɛt", "sˈɪmbɪ"]
    assert found["San"] + found["Jo"] == "sˈɛnfɛl"
    assert found["too."].startswith("tˈu")


@pytest.mark.parametrize("name", [*ENGLISH, "kokoro es", "kokoro it"])
def test_a_words_phonemes_are_taken_back_unchanged(name):
    for text in SENTENCES[:3] if name in ENGLISH else ["mucho queso", "pizza rossa"]:
        for word, phonemes in words(name, text).items():
            bare = Sentence(phonemes, (), 0.0, pronunciations=[Pronunciation(phonemes, 0, len(phonemes), True)])
            again = narrator(name).transcribe(bare, with_spans=False).phonemes
            assert again in (phonemes, phonemes.removesuffix("ɹ")), word  # alone, it has no vowel to link to


@pytest.mark.parametrize(
    ("text", "word", "spellings"),
    [
        ("Close the garage door.", "Close", "klˈəʊz klˈoʊz klˈQz klˈOz"),
        ("It is an import tax.", "import", "ˈɪmpɔːt ˈɪmpɔːɹt ˈɪmpɔːt ˈɪmpˌɔɹt"),
        ("Yesterday she read the whole report.", "read", "ɹˈɛd ɹˈɛd ɹˈɛd ɹˈɛd"),
        ("Send me your resume.", "resume.", "ɹˈɛzjuːmˌeɪ ɹˈɛzəmˌeɪ ɹˈɛzjuːmˌA ɹˈɛzəmˌA"),
        ("Wind the clock.", "Wind", "wˈaɪnd wˈaɪnd wˈInd wˈInd"),
        ("Tear it up.", "Tear", "tˈeəɹ tˈɛɹ tˈɛː tˈɛɹ"),
        ("We met Joaquin there.", "Joaquin", "wɑːkˈiːn wɑːkˈiːn wɑːkˈiːn wɑkˈin"),
        ("It is Niamh's turn.", "Niamh's", "nˈiːvz nˈiːvz nˈiːvz nˈivz"),
        ("My cat Vrzzik purrs.", "Vrzzik", "vˈɜːzɪk vˈɜːzɪk vˈɜːzɪk vˈɜɹzɪk"),
        ("It was so in th' old days.", "th'", "ðɪ ðɪ ði ði"),
    ],
)
def test_both_models_say_the_right_word(text, word, spellings):
    assert [words(name, text)[word] for name in ENGLISH] == spellings.split()


def test_piper_keeps_espeaks_phonemes_where_its_homographs_are_right():
    text = "I will read it in a minute, as we live in the house."
    assert said("piper en", text) == espeak().phonemes(text, "en")


@pytest.mark.parametrize(
    ("language", "text", "phonemes"),
    [
        ("en", "We ate 包子 for lunch.", "wiː ˈeɪt pˈaʊ tsˈə fɔː lˈʌntʃ."),
        ("en-us", "すし", "sˈuːʃi"),
        ("en-us", "привет", "pɹivˈɛt"),
        ("en-us", "Ελλάδα λ", "ɛlˈɑːðɑː lˈæmdə"),
        ("en-us", "שלום", "ʃɑːlˈoʊm"),
        ("en-us", "สวัสดี", "swˈɑːsdi"),
        ("en-us", "niːs", "niːs"),
        ("de", "北京", "pˈei tʃˈiŋ"),
        ("ru", "привет", "prʲivʲˈet"),
    ],
)
def test_another_script_is_read_as_its_words(language, text, phonemes):
    assert espeak().phonemes(text, language) == phonemes


@pytest.mark.parametrize("language", ["en", "de", "ru", "cmn", "ar", "hi"])
def test_no_script_is_lost_or_read_as_the_names_of_its_letters(language):
    for word in "東京 㐀 ァ ファン дом қала Ελλάς سلام שלום ไทย ሰላም ᏣᎳᎩ ལྷ ខ្មែរ မြန် తెలుగు 안녕 Việt".split():  # noqa: SIM905
        assert 0 < len(espeak().phonemes(word, language)) < 16, word
