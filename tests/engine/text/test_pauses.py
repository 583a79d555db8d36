import pytest


@pytest.fixture
def pauses(speak):
    return lambda text, **options: [(one.text, one.pause_seconds) for one in speak(text, **options)]


def test_pauses_grow_from_sentence_to_line_to_paragraph(pauses):
    text = "\n\n# Title\nOne here. Two here:\n- item\n\nEnd."
    expected = [("Title.", 0), ("One here.", 0.5), ("Two here:", 0.15), ("item.", 0.3), ("End.", 0.5)]
    assert pauses(text) == pauses(list(text)) == expected


def test_a_cut_inside_a_sentence_has_no_pause(pauses):
    assert pauses("We walked to the river, and then we went home.", max_chars=30) == [
        ("We walked to the river,", 0),
        ("and then we went home.", 0),
    ]


@pytest.mark.parametrize(
    ("tag", "seconds"),
    [
        ('<break time="500ms"/>', 0.5),
        ("<break time='1.5s' />", 1.5),
        ('<break strength="x-weak"/>', 0.1),
        ("<break/>", 0.5),
        ("[pause:0.75s]", 0.75),
        ("[PAUSE: 2]", 2),
        ("[pause:0s]", 0),
        ("[pause:1s] [pause:2s]", 3),
    ],
)
@pytest.mark.parametrize("normalize", [True, False])
def test_a_requested_pause_replaces_the_default(pauses, tag, seconds, normalize):
    text = f"Wait. {tag}\n\nGo."
    assert (
        pauses(text, normalize=normalize) == pauses(list(text), normalize=normalize) == [("Wait.", 0), ("Go.", seconds)]
    )


def test_pauses_at_either_end_are_kept(pauses):
    assert pauses("[pause:1s]Go[pause:2s]") == [("Go", 1), ("", 2)]


@pytest.mark.parametrize("text", ['<break time="31s"/>', "[pause:20s][pause:20s]"])
def test_a_pause_over_the_limit_is_refused(speak, text):
    with pytest.raises(ValueError, match="over the limit of 30 seconds"):
        speak(text)
