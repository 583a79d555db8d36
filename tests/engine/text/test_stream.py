import pytest

from evenvox.engine.text import Dialect, Sentence, TextStream


@pytest.fixture
def stream():
    return TextStream(Dialect("en", max_chars=250))


def ready(stream, text=""):
    stream.push(text)
    return [sentence.text for sentence in iter(stream.pop, None) if sentence.text]


def test_an_amount_cut_in_two_is_one_amount(stream):
    assert ready(stream, "It is $4") == ready(stream, "2.") == ready(stream, "50.") == []
    assert ready(stream, " ") == ["It is forty-two dollars and fifty cents."]


def test_an_abbreviation_waits_for_the_next_word(stream):
    assert ready(stream, "It is on Maple St. ") == ready(stream, "It") == []
    assert ready(stream, " ") == ["It is on Maple Street."]


def test_live_text_starts_at_its_first_clause_and_then_goes_by_sentences(stream):
    assert ready(stream, "When you get to the station on the hill today, turn") == [
        "When you get to the station on the hill today,"
    ]
    assert ready(stream, " left at the bank, and") == []
    assert ready(stream, " stop. ") == ["turn left at the bank, and stop."]


def test_flushed_text_is_not_cut_at_clauses(say):
    assert say("When you get there, turn left.") == ["When you get there, turn left."]


@pytest.mark.parametrize("text", ["It happened on March 3, ", "We will meet on Sat, ", "PLEASE COME HERE, "])
def test_a_clause_whose_reading_may_change_is_held(stream, text):
    assert ready(stream, text) == []


def test_a_clause_already_spoken_still_informs_the_rest(say):
    assert say(["We moved to Austin, ", "TX last year."]) == ["We moved to Austin,", "Texas last year."]


@pytest.mark.parametrize(
    "text", ["All done.", "Really?", "Stop!", "**Done.**", 'He said "go."', "Is it 42?", "No.", "Come in.", "So..."]
)
def test_idle_releases_text_that_looks_finished(stream, say, text):
    assert ready(stream, text) == []
    stream.idle()
    assert ready(stream) == say(text)


@pytest.mark.parametrize(
    "text",
    [
        "It is $4",
        "It is 42.",
        "At 5:",
        "Ask Dr.",
        "In the U.S.",
        "See No.",
        "Half a wor",
        "[a](http://b.",
        "Mail jo@example.",
    ],
)
def test_idle_holds_a_trailing_number_abbreviation_or_fragment(stream, text):
    stream.push(text)
    stream.idle()
    assert ready(stream) == []


@pytest.mark.parametrize(
    "text", ["Run this:\n```sh\nls.\n```\nThen stop.\n```\nx\n```\nDone.", "Well:<!-- Not this. -->**Go!** Now."]
)
def test_idle_at_any_point_leaves_markup_whole(stream, say, text):
    spoken = []
    for character in text:
        spoken += ready(stream, character)
        stream.idle()
        spoken += ready(stream)
    assert " ".join(spoken).replace(" ", "") == "".join(say(text)).replace(" ", "")


def test_a_fence_that_was_flushed_is_spoken_and_its_end_opens_nothing(stream):
    stream.push("```\nOne.\n")
    stream.flush()
    assert ready(stream, "Two.\n```\nThree.\n```\nx\n```\n") == ["One.", "Two.", "Three.", "Code omitted."]


def test_new_text_cancels_idle(stream):
    stream.push("Visit example.")
    stream.idle()
    assert ready(stream, "com now. Or else.") == ["Visit example dot com now."]


def test_a_flush_divides_the_text_even_before_a_pop(stream):
    stream.push("It is 4")
    stream.flush()
    assert ready(stream, "2 more. ") == ["It is four", "two more."]


def test_the_first_pop_reads_only_the_start_of_a_book(stream):
    book = "The rain had stopped. " * 50_000
    stream.push(book)
    assert stream.pop().text == "The rain had stopped."
    assert len(book) - 100 < stream.pending_chars < len(book)


@pytest.mark.parametrize("silence", ["*" * 100_000, "[" * 20_000, "\n" * 20_000, "```\n" + "x\n" * 50_000], ids=len)
def test_a_long_silent_stretch_is_read_a_little_at_a_time(stream, silence):
    stream.push(silence)
    pending = stream.pending_chars
    for sentence in iter(stream.pop, None):
        assert sentence == Sentence("", (), 0.0)
        assert pending - stream.pending_chars < 5000
        pending = stream.pending_chars
    assert pending < 5000


@pytest.mark.parametrize(
    "unit", ["\n", "\r\n", "\n\u200b\u200b", " \t\n", "> \n", "-\n", "😀\n", "[", "\xad", "<br>", "<p></p>\n"]
)
def test_a_stretch_that_says_nothing_is_skipped_in_a_few_steps(stream, unit):
    stream.push("It is **50**%?\n\n" + unit * 20_000 + '<break time="2s"/>Yes.')
    stream.flush()
    popped = list(iter(stream.pop, None))
    spoken = [(sentence.text, sentence.pause_seconds) for sentence in popped if sentence.text]
    assert spoken == [("It is fifty percent?", 0), ("Yes.", 2)]
    assert len(popped) < 400


@pytest.mark.parametrize("normalize", [True, False])
def test_a_skipped_stretch_still_ends_its_paragraph(speak, normalize):
    sentences = speak("One." + " " * 2000 + "\n\n" + " " * 2000 + "Two.", normalize=normalize)
    assert [(sentence.text, sentence.pause_seconds) for sentence in sentences] == [("One.", 0), ("Two.", 0.5)]


def test_a_fence_is_seen_in_a_stretch_that_says_nothing(say):
    assert say("\n" * 2000 + "```\n" + "\n" * 2000 + "x\n```\nYes.") == ["Code omitted.", "Yes."]


@pytest.mark.parametrize("unit", ["7", "a", "<a ", "](x", "&", "A. ", "好", " ", "."])
def test_text_without_boundaries_does_not_pile_up(stream, unit):
    ready(stream, "x" + unit * 6000)
    assert stream.pending_chars < 3000
