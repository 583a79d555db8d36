import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
import soundfile

from evenvox.engine import Synthesizer
from evenvox.engine.errors import SetupError, SpeechError
from support.faults import has_ended
from support.served import wait_until
from support.voices import MEDIUM, SENTENCES

pytestmark = pytest.mark.timeout(120)

HOURS_OF_TEXT = "Please hold the line. " * 20_000


def our_threads():
    return {thread for thread in threading.enumerate() if thread.name.startswith("evenvox")}


@pytest.fixture(scope="module")
def synthesizer():
    with Synthesizer(device="cpu") as opened:
        yield opened


@pytest.fixture(autouse=True)
def no_thread_is_left_behind(synthesizer):
    before = our_threads()
    yield
    for thread in our_threads() - before:
        thread.join(10)
    assert our_threads() <= before


def assert_same_audio(first, second):
    np.testing.assert_allclose(np.frombuffer(first, np.int16), np.frombuffer(second, np.int16), atol=8)


def test_speak_gives_audio_and_words_that_can_be_saved(synthesizer, tmp_path):
    speech = synthesizer.speak("Pay $4.", timestamps=True, sample_rate=16000)
    speech.save(tmp_path / "pay.flac")
    assert [word.text for word in speech.words] == ["Pay", "$4."]
    assert soundfile.info(tmp_path / "pay.flac").duration == speech.seconds > speech.words[-1].start
    assert synthesizer.voices() == [MEDIUM]


def test_nothing_to_say_is_empty_audio_at_the_voices_rate(synthesizer):
    speech = synthesizer.speak("...")
    assert (speech.pcm, speech.sample_rate) == (b"", 22050)


def test_pieces_are_spoken_like_the_whole_text(synthesizer):
    chunks = synthesizer.stream(["It is $", "4", "2."], seed=1, idle_ms=60_000)
    assert_same_audio(b"".join(chunk.pcm for chunk in chunks), synthesizer.speak("It is $42.", seed=1).pcm)


def test_concurrent_callers_each_get_their_own_audio(synthesizer):
    def speak(text):
        return synthesizer.speak(text, seed=1).pcm

    texts = ["Yes.", "Not now.", "Hold the line.", "Good night."]
    with ThreadPoolExecutor(len(texts)) as threads:
        together = list(threads.map(speak, texts))
    for text, pcm in zip(texts, together, strict=True):
        assert_same_audio(pcm, speak(text))


def test_leaving_a_stream_frees_its_work(synthesizer):
    for _ in synthesizer.stream(HOURS_OF_TEXT, stream=False):
        break
    assert synthesizer.speak("Yes.").pcm
    assert not synthesizer._front_end.pool._errands


def test_leaving_a_stream_stops_reading_its_pieces(synthesizer):
    left, taken = threading.Event(), []

    def pieces():
        yield "Please hold the line. We will "
        left.wait(60)
        for number in range(100):
            taken.append(number)
            yield "wait "

    before = our_threads()
    stream = synthesizer.stream(pieces())
    next(stream)
    (reader,) = our_threads() - before
    stream.close()
    left.set()
    reader.join(10)
    assert taken == [0]


@pytest.mark.parametrize("kind", [ZeroDivisionError, SystemExit])
def test_an_error_in_the_pieces_reaches_the_caller(synthesizer, kind):
    def pieces():
        yield "Please hold"
        raise kind

    with pytest.raises(kind):
        synthesizer.speak(pieces())
    assert synthesizer.speak("Yes.").pcm


@pytest.mark.parametrize("text", [b"bytes", [b"bytes"], None])
def test_text_must_be_strings(synthesizer, text):
    with pytest.raises(TypeError):
        synthesizer.speak(text)


@pytest.mark.parametrize(
    ("options", "code"),
    [({"speed": 9}, "invalid_request"), ({"colour": "red"}, "invalid_request"), ({"voice": "nobody"}, "unknown_voice")],
)
def test_a_bad_option_is_refused_by_the_call_and_not_by_the_first_chunk(synthesizer, options, code):
    with pytest.raises(SpeechError, match=next(iter(options))) as refusal:
        synthesizer.stream("Yes.", **options)
    assert refusal.value.code == code


def test_closing_ends_every_call_with_an_error():
    synthesizer, release = Synthesizer(device="cpu"), threading.Event()
    started = threading.Barrier(4, timeout=60)

    def stalled():
        started.wait()
        release.wait(60)
        yield "Too late."

    def listen():
        stream = synthesizer.stream(HOURS_OF_TEXT)
        next(stream)
        started.wait()
        list(stream)

    def keep_calling():
        started.wait()
        while True:
            synthesizer.speak("")

    abandoned = synthesizer.stream(SENTENCES[0])
    next(abandoned)
    with ThreadPoolExecutor(3) as threads:
        calls = [threads.submit(listen), threads.submit(synthesizer.speak, stalled()), threads.submit(keep_calling)]
        started.wait()
        synthesizer.close()
        errors = [call.exception(30) for call in calls]
    release.set()
    abandoned.close()
    synthesizer.close()
    assert [(type(error), str(error)) for error in errors] == 3 * [(SpeechError, "the Synthesizer is closed")]


def test_a_worker_that_cannot_start_raises_its_own_error():
    with pytest.raises(SetupError, match="unknown device 'abacus'"):
        Synthesizer(device="abacus")
    with pytest.raises(SetupError, match="kv_cache must be one of full, fp8, int8"):
        Synthesizer(kv_cache="fp4")
    with pytest.raises(SetupError, match="int4 weights would wreck the speech of chattts"):
        Synthesizer("chattts", weights="int4")


FORKING = """
import os, sys
from evenvox.engine import Synthesizer
from evenvox.engine.errors import SpeechError

synthesizer = Synthesizer(device="cpu")
begun, unbegun = synthesizer.stream("Yes. No. Maybe.", stream=False), synthesizer.stream(iter(["Yes."]))
next(begun)
if not os.fork():
    for use in (lambda: synthesizer.speak("Hi."), lambda: synthesizer.stream("Hi."), begun.__next__, unbegun.__next__):
        try:
            use()
        except SpeechError as error:
            print(error, flush=True)
    synthesizer.close()
    with Synthesizer(device="cpu") as own:
        print("child", own.speak("Yes.").seconds > 0, flush=True)
    sys.exit()
print("parent", os.wait()[1], bool(list(begun) and list(unbegun) and synthesizer.speak("Yes.").pcm), flush=True)
if not (lingering := os.fork()):
    print(os.getpid(), flush=True)
sys.stdin.read()
"""


def test_a_fork_is_refused_at_once_can_make_its_own_and_neither_harms_the_worker_nor_keeps_it_alive():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", FORKING], **pipes) as program:
        *refusals, child, parent, lingering = (program.stdout.readline().strip() for _ in range(7))
        assert refusals == 4 * ["a Synthesizer cannot be used after a fork: make a new one in this process"]
        assert (child, parent) == ("child True", "parent 0 True")
        (worker,) = (each for each in psutil.Process(program.pid).children() if "worker" in each.cmdline())
        program.kill()
        wait_until(lambda: has_ended(worker))
        assert not has_ended(psutil.Process(int(lingering)))


def test_a_worker_that_dies_fails_its_callers(synthesizer):
    """Last, since it ends the shared one."""
    stream = synthesizer.stream(HOURS_OF_TEXT)
    next(stream)
    (worker,) = (child for child in psutil.Process().children() if "evenvox.engine.worker.process" in child.cmdline())
    worker.kill()
    with pytest.raises(SpeechError, match="closed, having lost its worker: it ended with signal 9"):
        list(stream)
