import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evenvox.engine.text.homographs import readings, tokens
from evenvox.engine.text.homographs.senses import senses
from evenvox.engine.text.phonemes import espeak

UNSEEN = Path(__file__).parents[3] / "scripts/homographs/unseen.txt"


def read(text, also=()):
    return list(readings([token[0] for token in tokens(text)], also).values())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Please close the window.", "klˈoʊz"),
        ("Close the garage door.", "klˈoʊz"),
        ("CLOSE THE GARAGE DOOR", "klˈoʊz"),
        ("Is the station close?", "klˈoʊs"),
        ("Yesterday she read the whole report.", "ɹˈɛd"),
        ("I’ve read it,", "ɹˈɛd"),
        ("The old pipes are made of lead.", "lˈɛd"),
        ("Sam’ll close it.", "klˈoʊz"),
        ("Wind the clock.", "wˈaɪnd"),
        ("wind speed", "wˈɪnd"),
        ("record a memo", "ɹᵻkˈɔːɹd"),
        ("Is the stream live?", "lˈaɪv"),
        ("Where do your parents live?", "lˈɪv"),
        ("Send me your resume.", "ɹˈɛzəmˌeɪ"),
        ("She is a delegate.", "dˈɛlɪɡət"),
        ("It is an import tax.", "ˈɪmpɔːɹt"),
        ("The US and the FBI use AI.", "jˈuːz"),
        ("He plays bass and fishes for bass.", "bˈeɪs bˈæs"),
        ("She wound the clock.", "wˈaʊnd"),
        ("He made a low bow.", "bˈaʊ"),
        ("She records the project’s excuses.", "ɹᵻkˈɔːɹdz pɹˈɑːdʒɛkts ɛkskjˈuːsᵻz"),
    ],
)
def test_context_chooses_the_sense(text, expected):
    assert [reading.american for reading in read(text)] == expected.split()


def test_nineteen_in_twenty_unseen_everyday_sentences_are_right():
    marks = []
    for label, sentences in re.findall(r"^([^#\n:]+): (.*)", UNSEEN.read_text(encoding="utf-8"), re.MULTILINE):
        for sentence in sentences.split(" | "):
            words = [token[0] for token in tokens(sentence)]
            for at, chosen in readings(words).items():
                choices = senses()[words[at].lower()]
                marks += [sense.reading == chosen for sense in choices if f"{sense.word} {sense.name}" == label]
    assert len(marks) > 250
    assert sum(marks) / len(marks) >= 0.95


@pytest.mark.parametrize(
    ("text", "part"),
    [("Please reboot the router.", "VERB"), ("It needs a reboot.", "NOUN"), ("They will overdub it.", "VERB")],
)
def test_other_words_get_a_part_of_speech_on_request(text, part):
    assert read(text) == []
    assert read(text, {"reboot", "overdub"}) == [(part, "", "")]


def test_the_model_knows_every_sense_in_the_table():
    for word, own in senses().items():
        assert read(word)[0] in [sense.reading for sense in own]


@pytest.mark.parametrize("language", ["en-us", "en-gb"])
@pytest.mark.parametrize("word", ["close", "records", "uses", "tear", "wind", "projects", "estimates", "live", "bow"])
def test_the_table_is_in_espeaks_alphabet(word, language):
    said = {espeak().phonemes(f"{lead} {word} now", language).split()[-2] for lead in ("a", "we will", "he")}
    assert said == {
        sense.reading.american if language == "en-us" else sense.reading.british for sense in senses()[word]
    }


@given(st.lists(st.text(max_size=6) | st.sampled_from(["read", "Bass", "LIVE"]), max_size=40))
def test_any_neighbours_leave_one_reading_for_each_homograph(words):
    assert list(readings(words)) == [at for at, word in enumerate(words) if word.lower() in senses()]
