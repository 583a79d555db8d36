import pytest

from evenvox.engine.text import Dialect, Direction, TextStream

DOCUMENT = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE speak PUBLIC "-//W3C//DTD SYNTHESIS 1.0//EN" "synthesis.dtd">
<speak version="1.1" xmlns="http://www.w3.org/2001/10/synthesis" xml:lang="en-GB">
  <metadata><title>Unsaid</title></metadata>
  <p>
    <s>The caf&#233; is
       <emphasis level="strong">Zo&#xEB;&apos;s</emphasis>.</s><s>It <mark name="m"/>opens <!-- not --> late.</s>
  </p>
  <p><audio src="bell.wav"><desc>A bell</desc>Ding</audio> <amazon:effect name="whispered">dong.</amazon:effect></p>
</speak>"""


@pytest.fixture(params=[str, list], ids=["whole", "live"])
def read(request, speak):
    return lambda text, *args, **options: speak(request.param(text), *args, **options)


@pytest.mark.parametrize("normalize", [True, False])
def test_a_document_is_its_words_and_its_own_layout_means_nothing(read, normalize):
    sentences = read(DOCUMENT, normalize=normalize)
    expected = [("The café is Zoë's.", 0), ("It opens late.", 0.15), ("Ding dong.", 0.5)]
    assert [(sentence.text, sentence.pause_seconds) for sentence in sentences] == expected
    assert {sentence.direction.language for sentence in sentences} == {"en-GB"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            '<ns0:speak xmlns:ns0="x"><ns1:express-as>Dial <ns0:say-as interpret-as="digits">40</ns0:say-as>'
            '<ns0:break time="2s"/>now</ns1:express-as></ns0:speak>',
            [("Dial four zero", 0), ("now", 2)],
        ),
        ("<ssml:speak><ssml:p>One</ssml:p>two</ssml:speak>", [("One.", 0), ("two", 0.5)]),
        (
            "<speak><par><media><speak>Who</speak></media></par> is <seq>it</seq>?</speak>",
            [("Who is it?", 0)],
        ),
        ("<speak>Hel<![CDATA[lo <you> &]]> me</speak>", [("Hello you and me", 0)]),
        ('<speak><say-as interpret-as="cardinal"><![CDATA[12]]><!-- x --></say-as></speak>', [("twelve", 0)]),
        ('<speak><voice gender="female">Hi.</voice></speak>', [("Hi.", 0)]),
        ('<say-as interpret-as="duration" format="h:m">5:01</say-as>', [("five hours one minute", 0)]),
    ],
)
def test_other_services_documents_are_read_without_their_tags(read, text, expected):
    assert [(sentence.text, sentence.pause_seconds) for sentence in read(text)] == expected


def test_an_escaped_tag_is_text(read):
    (sentence,) = read("<speak>&lt;voice name=&quot;b&quot;&gt; &amp;amp;&xxe;</speak>", normalize=False)
    assert (sentence.text, sentence.direction) == ('<voice name="b"> &amp;&xxe;', Direction())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('It is <prosody rate="slow">$5</prosody>. Yes.', [("It is", 0), ("five dollars.", 0), ("Yes.", 0.15)]),
        ('On March <prosody volume="loud">3</prosody> we go.', [("On March", 0), ("third", 0), ("we go.", 0)]),
        ('It is -<prosody rate="2">5</prosody>% now.', [("It is", 0), ("minus five percent", 0), ("now.", 0)]),
        ('Ask Dr. <voice name="b">Li</voice>\'s son.', [("Ask Doctor", 0), ("Li's", 0), ("son.", 0)]),
        ('2 <lang xml:lang="de">im 2. Stock</lang> 2.', [("two", 0), ("im zweiten Stock", 0), ("two.", 0)]),
        ('It is <prosody pitch="high" rate="100%">one</prosody> phrase.', [("It is one phrase.", 0)]),
        ("[voice:a]One.[voice:b]Two.", [("One.", 0), ("Two.", 0.15)]),
        ("<s>One</s><s>Two</s> is <s>struck</s> out", [("One.", 0), ("Two.", 0.15), ("is struck out", 0.15)]),
    ],
)
def test_a_tag_in_a_sentence_adds_no_pause_and_changes_no_word(read, text, expected):
    assert [(sentence.text, sentence.pause_seconds) for sentence in read(text)] == expected


def test_elements_nest_and_each_gives_back_what_it_changed(read):
    text = """<speak xml:lang="en-gb">a <prosody rate="50%" volume="-20dB">b <voice name="x">c
        <prosody rate="+50%" volume="+20dB">d</prosody></voice> e</prosody> [voice:y] f</speak> g"""
    assert [(sentence.text, *sentence.direction) for sentence in read(text)] == [
        ("a", None, "en-gb", 1, 1),
        ("b", None, "en-gb", 0.5, 0.1),
        ("c", "x", None, 0.5, 0.1),
        ("d", "x", None, 0.75, 1),
        ("e", None, "en-gb", 0.5, 0.1),
        ("f", "y", None, 1, 1),
        ("g", None, None, 1, 1),
    ]


def test_a_rate_in_brackets_lasts_until_the_next_one_or_the_next_voice(read):
    sentences = read("[rate:2] One. Two. [rate:0.5] Six. [voice:af_bella(2)+af_sky] Ten.")
    assert [sentence.direction.rate for sentence in sentences] == [2, 2, 0.5, 1]
    assert sentences[-1].direction.voice == "af_bella(2)+af_sky"


@pytest.mark.parametrize(
    ("tag", "rate", "volume"),
    [
        *((f'<prosody rate="{rate}">', 1.5, 1) for rate in ("x-fast", "150%", "+50%", "1.5", "1.5x", "+0.5")),
        *((f"<prosody volume='{volume}'>", 1, 0.5) for volume in ("soft", "-6.02dB", "50%", "-50%", "50", "0.5")),
        ('<PROSODY\n  volume = "silent" rate=slow >', 0.75, 0),
        ("[rate:1.5]", 1.5, 1),
        ('<speed ratio="1.5"/><volume ratio=3 />', 1.5, 3),
    ],
)
def test_every_spelling_of_a_rate_or_volume_is_understood(read, tag, rate, volume):
    (sentence,) = read(f"{tag}Hello.", normalize=False)
    assert (sentence.text, *sentence.direction[2:]) == ("Hello.", rate, pytest.approx(volume, abs=0.001))


def test_an_alias_is_spoken_and_the_written_word_is_timed(read):
    (sentence,) = read('See <sub alias="World Wide Web > 2">WWW</sub>, 5<sub alias="kilos">kg</sub>.')[-1:]
    assert sentence.text.endswith("five kilos.")
    (sentence,) = read('The <sub alias="World Wide Web 2">W.W.W.</sub> Site.')
    timed = [(word.text, sentence.text[word.start : word.end]) for word in sentence.words]
    assert timed == [("The", "The"), ("W.W.W.", "World Wide Web two"), ("Site.", "Site.")]


@pytest.mark.parametrize(
    ("language", "kind", "form", "written", "spoken"),
    [
        ("en", "characters", "", "ab5V", "A, B, five, V"),
        ("en", "digits", "", "1984", "one nine eight four"),
        ("en", "digits", "", "-12", "minus one two"),
        ("fr", "digits", "", "−45", "moins quatre cinq"),
        ("en", "cardinal", "", "302", "three hundred and two"),
        ("en", "number", "ordinal", "21", "twenty-first"),
        ("en", "ordinal", "", "VIII", "eighth"),
        ("en", "date", "dmy", "3/4/2025", "April third, twenty twenty-five"),
        ("en-gb", "date", "", "3/4/25", "the third of April twenty twenty-five"),
        ("en", "date", "yyyymmdd", "19600910", "September tenth, nineteen sixty"),
        ("en", "date", "md", "1/2", "January second"),
        ("en", "date", "y", "1066", "ten sixty-six"),
        ("en", "time", "hms24", "14:30:15", "fourteen thirty and fifteen seconds"),
        ("en", "time", "hms12", "2:30pm", "two thirty P M"),
        ("en", "telephone", "", "+1 (80) 500", "plus one, eight zero, five zero zero"),
        ("en", "fraction", "", "3+1/2", "three and a half"),
        ("en", "currency", "", "$2.01", "two dollars and one cent"),
        ("de", "cardinal", "", "1984", "eintausendneunhundertvierundachtzig"),
        ("es", "date", "mdy", "3/4/2025", "cuatro de marzo de dos mil veinticinco"),
        ("fr", "ordinal", "", "2", "deuxième"),
    ],
)
def test_say_as_overrules_the_context(read, language, kind, form, written, spoken):
    (sentence,) = read(f'Room <say-as interpret-as="{kind}" format="{form}">{written}</say-as>.', language)
    assert sentence.text == f"Room {spoken}."
    assert " ".join(word.text for word in sentence.words) == f"Room {written}."


@pytest.mark.parametrize(
    ("language", "kind", "written", "spoken"),
    [
        ("de", "date", "Am {3.4.} geht es.", "Am dritten April geht es."),
        ("de", "date", "Heute ist der {3.4.} hier.", "Heute ist der dritte April hier."),
        ("de", "date", "Am Montag, {3.4.} geht es.", "Am Montag, dem dritten April geht es."),
        ("de", "date", "Stand: {3.4.} hier.", "Stand: dritter April hier."),
        ("de", "date", "Ab {heute} geht es.", "Ab heute geht es."),
        ("de", "ordinal", "Im {2} Stock.", "Im zweiten Stock."),
        ("de", "time", "Um {14:30} Uhr.", "Um vierzehn Uhr dreißig."),
        ("de", "time", "Um {9:00} Uhr geht es.", "Um neun Uhr geht es."),
        ("nl", "time", "Om {9:15} uur.", "Om negen uur vijftien."),
    ],
)
def test_say_as_fits_the_words_around_it(read, language, kind, written, spoken):
    clauses = read(written.replace("{", f'<say-as interpret-as="{kind}">').replace("}", "</say-as>"), language)
    assert " ".join(clause.text for clause in clauses) == spoken
    assert [word.text for clause in clauses for word in clause.words] == written.replace("{", "").replace(
        "}", ""
    ).split()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('<prosody rate="zippy">Hi', "rate 'zippy'"),
        ("[rate:9] Hi", "rate '9'"),
        ("[rate:nan] Hi", "rate 'nan'"),
        ('<prosody volume="+999999dB">Hi', r"volume '\+999999dB'"),
        ('<voice id="b">Hi', "needs a name"),
        ('<voice name="a>Hi', "<voice> tag is malformed"),
        (f'<voice name="{"a" * 3000}">Hi', "over 2,200 characters"),
        ('<prosody rate="1">' * 33, "more than 32 deep"),
        ('<sub alias="a">b', "<sub> must be closed"),
        ('<sub alias="a">b <voice name="c">d</voice></sub>', "hold only text"),
        ('<say-as interpret-as="bleep">darn</say-as>', "cannot interpret as 'bleep'"),
        ('<say-as interpret-as="date" format="mdy">13/45/2020</say-as>', "cannot read '13/45/2020' as date"),
        ('<phoneme alphabet="x-sampa" ph="ni:v">Niamh</phoneme>', "not 'x-sampa'"),
        ('<!DOCTYPE speak [<!ENTITY a "b">]><speak>&a;</speak>', "entities, which are never read"),
    ],
    ids=lambda value: value[:30],
)
def test_what_cannot_be_honoured_is_refused_by_name(read, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text)


@pytest.mark.parametrize(
    ("text", "spoken"),
    [
        ("The <voice> tag and the <speak> tag.", "The voice tag and the speak tag."),
        ("[Voice: an old man] Hello.", "Voice: an old man Hello."),
        ("Write `[rate:x]` there.", "Write rate:x there."),
        ("H<sub>2</sub>O " + "<p>" * 50, "H two O."),
    ],
)
def test_prose_that_resembles_a_direction_is_prose(read, text, spoken):
    assert " ".join(sentence.text for sentence in read(text)).lower() == spoken.lower()


@pytest.mark.parametrize("tag", ['<prosody rate="2">', "[rate:2]", '[rate:2]<sub alias="big">b</sub>'])
def test_a_flush_leaves_half_a_tag_waiting_while_more_may_come(tag):
    for cut in range(len(tag)):
        stream = TextStream(Dialect("en", max_chars=250))
        stream.push(f"One {tag[:cut]}")
        stream.flush(more=True)
        assert [sentence.text for sentence in iter(stream.pop, None)] == ["One"]
        stream.push(f"{tag[cut:]} two")
        stream.flush()
        rest = [(sentence.text, sentence.direction.rate) for sentence in iter(stream.pop, None)]
        assert rest == [("big two" if "big" in tag else "two", 2)]


def test_long_aliases_are_read_a_few_at_a_time():
    stream = TextStream(Dialect("en", max_chars=250))
    stream.push(f'<sub alias="{"la " * 300}">x</sub> ' * 100)
    stream.flush()
    while not stream.pop().text:
        pass
    assert stream.pending_chars > 80_000
