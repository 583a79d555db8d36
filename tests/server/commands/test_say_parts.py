"""Blocks, cues and encoders, which need no model."""

import random
from itertools import pairwise

import pytest
from rich.cells import cell_len

from evenvox.engine.speech import Speech, TimedWord
from evenvox.engine.text import Dialect, TextStream
from evenvox.server.commands.say import subtitles
from evenvox.server.commands.say.blocks import blocks
from evenvox.server.commands.say.books.plain import read_plain
from evenvox.server.commands.say.cues import CueMaker
from evenvox.server.commands.say.recording import record
from evenvox.server.commands.say.speakers import Speaker
from evenvox.server.commands.say.targets import Targets
from support.voices import SENTENCES

CODE = "```python\nsecret = 1\n\nsecret += 2\n```"


def sentences(text, pauses=False):
    stream = TextStream(Dialect("en-us", max_chars=280))
    stream.push(text)
    stream.flush()
    spoken = [sentence for sentence in iter(stream.pop, None) if sentence.text]
    return [(each.pause_seconds, each.text) if pauses else each.text for each in spoken]


def cues_of(words):
    maker = CueMaker()
    return [cue for word in words for cue in maker.add(word)] + maker.flush(), maker.estimated


def timed(text, seconds_each=0.3):
    return [TimedWord(word, n * seconds_each, (n + 1) * seconds_each) for n, word in enumerate(text.split())]


def assert_readable(cues):
    for cue in cues:
        assert 0 < cue.end - cue.start <= 6
        assert len(cue.lines) <= 2
        assert max(map(cell_len, cue.lines)) <= 42
    assert all(first.end <= second.start for first, second in pairwise(cues))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("seed", range(5))
def test_blocks_end_at_paragraphs_and_say_what_the_whole_would(seed, newline):
    paragraphs = [*SENTENCES, "# A heading", CODE, CODE.replace("`", "~"), "<!-- secret\n\nsecret -->", "Use `<!--`."]
    text = "\n\n".join(random.Random(seed).choices(paragraphs, k=60)).replace("\n", newline)
    parts = list(blocks(text, 120))
    assert "".join(part.text for part in parts) == text
    assert max(len(part.text) for part in parts) <= 120
    assert {part.pause_seconds for part in parts[:-1]} == {0.5}
    assert [sentence for part in parts for sentence in sentences(part.text)] == sentences(text)


@pytest.mark.parametrize("seed", range(5))
def test_short_blocks_change_no_word_and_no_pause(seed):
    long_code, thought = "```\n" + "secret\n\n" * 40 + "```", "<think>" + "Secret.\n\n" * 30 + "</think>"
    paragraphs = [
        *SENTENCES,
        "# A heading",
        long_code,
        thought,
        "Wait. [pause:2s]",
        "<break time='1s'/>Now.",
        "- a\n- b",
    ]
    text = "\n\n".join(random.Random(seed).choices(paragraphs, k=60))
    parts, heard, owed = list(blocks(text, about_chars=100)), [], 0
    for part in parts:
        for pause, sentence in sentences(part.text, pauses=True):
            heard, owed = [*heard, (pause + owed, sentence)], 0
        owed = max(owed, part.pause_seconds)
    assert len(parts) > 10
    assert heard == sentences(text, pauses=True)


@pytest.mark.parametrize("unit", ["Hold the line, neighbour. ", "Please hold.\n", "请稍等一下。"])
def test_text_without_blank_lines_is_still_divided(unit):
    parts = list(blocks(unit * 200, about_chars=100))
    assert "".join(part.text for part in parts) == unit * 200
    assert max(len(part.text) for part in parts) <= 200


@pytest.mark.parametrize(("opening", "closing"), [("```", "```"), ("~~~sh", "~~~"), ("<!--", "-->")])
def test_code_longer_than_a_block_is_not_read_out(opening, closing):
    text = f"Before.\n\n{opening}\n" + "secret = 1\n\n" * 50 + f"{closing}\n\nAfter."
    for max_chars in range(90, 110):
        parts = list(blocks(text, max_chars))
        assert max(len(part.text) for part in parts) <= max_chars
        assert {sentence for part in parts for sentence in sentences(part.text)} == set(sentences(text))


@pytest.mark.parametrize(
    ("unit", "pause_seconds"), [("Hold the line. ", 0.15), ("请稍等。", 0.15), ("onward ", 0), ("x", 0)]
)
def test_a_paragraph_longer_than_a_block_is_cut_at_the_next_best_place(unit, pause_seconds):
    parts = list(blocks(unit * 200, 50))
    assert "".join(part.text for part in parts) == unit * 200
    assert set(parts[:-1]) == {(unit * (50 // len(unit)), pause_seconds)}


@pytest.mark.parametrize("seconds_each", [0.1, 0.3, 1.5])
def test_cues_are_readable_and_keep_every_word(seconds_each):
    text = " ".join(random.Random(0).choices(" ".join(SENTENCES).split(), k=1000))
    cues, estimated = cues_of(timed(text, seconds_each))
    assert_readable(cues)
    assert " ".join(line for cue in cues for line in cue.lines) == text
    assert not estimated


def test_a_long_sentence_is_divided_at_its_clauses():
    cues, _ = cues_of(
        timed("The ferry leaves at dawn, so bring a warm coat, and ask the harbour master where to park it.")
    )
    assert [cue.lines for cue in cues] == [
        ["The ferry leaves at dawn,", "so bring a warm coat,"],
        ["and ask the harbour", "master where to park it."],
    ]


def test_a_word_longer_than_a_line_stays_whole():
    address = "https://example.com/" + "a" * 80
    assert [cue.lines for cue in cues_of(timed(f"See {address} now"))[0]] == [["See"], [address], ["now"]]


@pytest.mark.parametrize(
    ("sentence", "space"),
    [(" ".join(SENTENCES), " "), ("渡轮在黎明出发，所以请带上一件“暖和”的外套和3个苹果（红的），" * 3 + "好吗？", "")],
)
def test_a_sentence_timed_as_one_word_is_still_divided(sentence, space):
    cues, estimated = cues_of([TimedWord(sentence, 2.0, 17.0)])
    assert_readable(cues)
    assert space.join(line for cue in cues for line in cue.lines) == sentence
    assert (cues[0].start, cues[-1].end, estimated) == (2.0, 17.0, True)


def test_chinese_characters_are_joined_without_spaces():
    cues, estimated = cues_of(timed("我 用 Visual Studio 写， OK 吗？"))
    assert (cues[0].lines, estimated) == (["我用Visual Studio写，OK吗？"], False)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("a.vtt", "WEBVTT\n\n1\n01:00:00.000 --> 01:01:01.500\nR&amp;D&lt;i&gt;--&gt;{\\an8}\n\n"),
        ("a.srt", "1\n01:00:00,000 --> 01:01:01,500\nR&D<\u2060i>--\u2060>{\u2060\\an8}\n\n"),
    ],
)
def test_text_is_never_taken_for_subtitle_markup(tmp_path, name, expected):
    with subtitles.to_file(tmp_path / name) as writer:
        writer.add([TimedWord("R&D<i>-->{\\an8}", 3599.9999, 3661.5)])
    assert (tmp_path / name).read_text("utf-8") == expected


def test_the_report_says_when_times_are_per_sentence(tmp_path):
    class WithoutDurations:
        def speak(self, text, **_):
            return Speech(b"", 8000)

        def stream(self, text, **_):
            yield Speech(bytes(16000), 8000, (TimedWord(text, 0, 1),))

    targets = Targets.checked(str(tmp_path / "a.wav"), tmp_path / "a.srt", [])
    record(Speaker(WithoutDurations()), [read_plain("Good night.", "a")], {}, targets, (report := []).append)
    assert "per sentence" in report[-1]
    assert (tmp_path / "a.srt").read_text() == "1\n00:00:00,000 --> 00:00:01,000\nGood night.\n\n"
