"""Checkpoints, with a speaker that needs no model."""

import time
import zlib
from pathlib import Path

import numpy as np
import pytest

from evenvox.engine.errors import SpeechError
from evenvox.engine.speech import Speech, TimedWord
from evenvox.server.commands.say import checkpoints
from evenvox.server.commands.say.books.plain import read_plain
from evenvox.server.commands.say.recording import record
from evenvox.server.commands.say.speakers import Speaker
from evenvox.server.commands.say.targets import Targets

TEXT = "".join(f"# Chapter {number}\n\nWords.\n\n" for number in range(20))


class Noise:
    """Its audio follows from the text and its `weights`."""

    def __init__(self, weights=0, failure=None, failing="Chapter 10"):
        self.weights, self.failure, self.failing, self.asked = weights, failure, failing, []

    def speak(self, text, **_):
        chance = np.random.default_rng([self.weights, zlib.crc32(text.encode())])
        return Speech(chance.integers(-9000, 9000, 800, np.int16).tobytes(), 8000, (TimedWord(text[-9:], 0, 0.1),))

    def stream(self, text, **_):
        self.asked.append(text)
        time.sleep(0.002)
        if self.failure and self.failing in text:
            failure, self.failure = self.failure, None
            raise SpeechError(failure, "no")
        yield self.speak(text)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def say(engine, text=TEXT, output="a.m4b", has_gpu=False, **options):
    targets = Targets.checked(output, Path("srt" if output.endswith("/") else "a.srt"), [])
    with targets.prepared([], []), checkpoints.claimed(targets.work_folder, targets.audio_path, print):
        speaker = Speaker(engine, has_gpu=has_gpu)
        record(speaker, [read_plain(text, "a")], options, targets, print, work_folder=targets.work_folder)
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def interrupt(**arguments):
    with pytest.raises(SpeechError):
        say(Noise(failure="internal"), **arguments)
    time.sleep(0.1)  # the blocks that were under way end


@pytest.mark.parametrize("output", ["a.m4b", "chapters/"])
def test_a_resumed_run_speaks_only_what_is_missing_or_damaged_and_gives_the_same_bytes(output):
    interrupt(output=output)
    assert not Path("a.m4b").exists()
    blocks = {int(path.stem): path for path in Path().rglob("*.block")}
    blocks[3].write_bytes(blocks[3].read_bytes()[:-1])
    blocks[5].write_bytes(blocks[5].read_bytes().replace(b"Words", b"Wards"))
    resumed = say(engine := Noise(), output=output)
    assert {int(text.split()[2]) for text in engine.asked} == set(range(20)) - blocks.keys() | {3, 5}
    assert resumed == say(Noise(), output=output)
    assert not any(path.name.startswith(".") for path in resumed)


@pytest.mark.parametrize("change", ["text", "options", "voice", "version", "reading"])
def test_work_from_anything_else_is_never_reused(change, monkeypatch):
    interrupt()
    if change == "version":
        monkeypatch.setattr(checkpoints, "_version", lambda: b"next")
    if change == "reading":
        monkeypatch.setattr(Speaker, "reading", lambda *_: b"another lexicon")
    engine = Noise(weights=int(change == "voice"))
    say(engine, TEXT + "More." * (change == "text"), **({"speed": 2} if change == "options" else {}))
    assert len(engine.asked) == 20


def test_what_is_made_faster_than_it_is_worth_keeping_takes_no_disk(monkeypatch):
    monkeypatch.setattr(checkpoints, "NOT_WORTH_KEEPING_SPEED", 0)
    interrupt()
    assert not list(Path().iterdir())


def test_a_book_under_way_waits_for_a_busy_server():
    assert say(Noise(failure="overloaded")) == say(Noise())


def test_a_first_block_waits_for_room_only_if_later_ones_may_have_taken_it():
    assert say(Noise(failure="overloaded", failing="Chapter 0"), has_gpu=True) == say(Noise())
    with pytest.raises(SpeechError):
        say(Noise(failure="overloaded", failing="Chapter 0"))
