import pytest

from evenvox.engine.text import Dialect, Lexicon, TextStream


def given(sentences):
    return [
        (one.text[each.start : each.end], each.ipa, each.is_bare) for one in sentences for each in one.pronunciations
    ]


@pytest.mark.parametrize("cut", [str, list], ids=["whole", "live"])
@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("[[nˈiːv]]", [("nˈiːv", "nˈiːv", True)]),
        ("[[ ðə, kæt ]]", [("ðə", "ðə", True), ("kæt", "kæt", True)]),
        ("[Niamh](/nˈiv/)", [("Niamh", "nˈiv", False)]),
        ("[**Kokoro**](/kOkəɹO/)", [("Kokoro", "kOkəɹO", False)]),
        ("[St. John](/ˈsɪn.dʒən/)", [("St. John", "ˈsɪn.dʒən", False)]),
        ("[R2D2](/ˈɑɹtu/)", [("R2D2", "ˈɑɹtu", False)]),
        ("[NASA](/nˈæsə/)", [("NASA", "nˈæsə", False)]),
        ('<phoneme alphabet="ipa" ph="niːv">Niamh</phoneme>', [("Niamh", "niːv", False)]),
        ("<phoneme ph='ni&#720;v'/>", [("niːv", "niːv", True)]),
        ('<phoneme ph="bed">\n  <emphasis>bad</emphasis>\n</phoneme>', [("bad", "bed", False)]),
    ],
)
def test_phonemes_cover_their_written_words_whatever_is_rewritten_around_them(speak, markup, expected, normalize, cut):
    sentences = speak(cut(f"Pay $5 to {markup} by 3/4/2025. Go."), normalize=normalize)
    assert given(sentences) == expected
    assert [sentence.pause_seconds for sentence in sentences if sentence.pause_seconds] == [0.15]
    words = [word.text.strip(",") for sentence in sentences for word in sentence.words]
    assert words == ["Pay", "$5", "to", *" ".join(each[0] for each in expected).split(), "by", "3/4/2025.", "Go."]


def test_the_rules_still_see_the_written_word(say):
    assert say("Ask Dr. [Niamh](/nˈiv/)'s son.") == ["Ask Doctor Niamh's son."]


@pytest.mark.parametrize(
    "markup", ["[the guide](/guide/)", "[[the guide]]", "[the guide](/é/ə/)", "[the guide](/Çay/)"]
)
def test_an_ordinary_link_is_its_words(speak, markup):
    (sentence,) = speak(f"See {markup}.")
    assert (sentence.text, given([sentence])) == ("See the guide.", [])


def test_a_long_sentence_is_never_cut_inside_a_pronunciation(speak):
    sentences = speak("we saw [New York City](/nu jˈɔɹk/) " * 40, max_chars=31)
    assert given(sentences) == [("New York City", "nu jˈɔɹk", False)] * 40
    assert max(len(sentence.text) for sentence in sentences) <= 31


@pytest.mark.parametrize("cut", [str, list], ids=["whole", "live"])
def test_a_lexicon_gives_phonemes_but_a_path_is_still_a_respelling(speak, say, cut):
    lexicon = Lexicon({"new york": "/nu jˈɔɹk/"}, Lexicon({"new": "/nu/", "home": "/usr/bin/"}))
    sentences = speak(cut("A new place, New York, is home"), lexicon=lexicon)
    assert given(sentences) == [("new", "nu", False), ("New York", "nu jˈɔɹk", False)]
    assert " ".join(sentence.text for sentence in sentences) == say("A new place, New York, is /usr/bin/")[0]


def without_phonemes(text):
    stream = TextStream(Dialect("en", max_chars=250), lexicon=Lexicon({"3": "/fɹˈi/"}))
    stream.casting.usual = stream.casting.usual._replace(takes_phonemes=False, model="tones")
    stream.push(text)
    stream.flush()
    return list(iter(stream.pop, None))


def test_a_model_without_phonemes_speaks_the_written_word_and_refuses_bare_ones():
    (sentence,) = without_phonemes('[1](/wˈɒn/) or <phoneme alphabet="x-sampa" ph="tu:">2</phoneme> or 3')
    assert (sentence.text, given([sentence])) == ("one or two or three", [])
    with pytest.raises(ValueError, match="tones cannot speak the bare phonemes 'nˈiːv'"):
        without_phonemes("Hi [[nˈiːv]].")
