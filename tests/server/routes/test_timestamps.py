from itertools import pairwise

import pytest

from support.signals import level_db, samples
from support.whisper import transcribe, word_error_rate


def assert_ordered_and_inside(heard):
    assert all(0 <= word["start"] < word["end"] <= heard.seconds for word in heard.words)
    assert all(left["end"] <= right["start"] for left, right in pairwise(heard.words))


def audio_between(heard, start, end):
    rate = heard.frames[0]["sample_rate"]
    return samples(heard.pcm)[round(start * rate) : round(end * rate)]


def test_words_are_sent_only_when_asked_for_and_change_no_sample(socket):
    plain, timed = socket.say("Hello there.", seed=1), socket.say("Hello there.", seed=1, timestamps=True)
    assert "words" not in plain.kinds
    assert timed.kinds[:3] == ["started", "words", "audio"]
    assert timed.pcm == plain.pcm


def test_words_are_the_callers_own_and_last_as_long_as_their_reading(socket):
    text = "Dr. Li paid $1,342.50 for a cup of the tea. It was in the café."
    heard = socket.say(text, timestamps=True, seed=1)
    assert heard.texts == text.split()
    assert_ordered_and_inside(heard)
    seconds = {word["text"]: word["end"] - word["start"] for word in heard.words}
    assert seconds["$1,342.50"] > 2
    assert max(seconds[word] for word in ("a", "of", "in", "the")) < 0.35


@pytest.mark.parametrize(("speed", "sample_rate"), [(1, 22050), (0.5, 8000), (2, 48000)])
def test_words_lie_on_their_sound_either_side_of_a_pause(socket, speed, sample_rate):
    heard = socket.say(
        "[pause:1s] Red. [pause:2s] Blue.", timestamps=True, seed=1, speed=speed, sample_rate=sample_rate
    )
    red, blue = heard.words
    assert_ordered_and_inside(heard)
    assert 1 <= red["start"] < 1 + 0.25 / speed
    assert 2 <= blue["start"] - red["end"] < 2 + 0.6 / speed
    inside = [audio_between(heard, word["start"], word["end"]) for word in (red, blue)]
    assert min(map(level_db, inside)) > -30
    assert sum((audio**2).sum() for audio in inside) > 0.9 * (samples(heard.pcm) ** 2).sum()


def test_a_sentence_with_more_phonemes_than_the_model_takes_is_spoken_whole(socket):
    text = " ".join(["7777777"] * 6) + " end."
    heard = socket.say(text, normalize=False, timestamps=True, speed=4)
    assert heard.kinds.count("words") > 1
    assert heard.texts == text.split()
    assert_ordered_and_inside(heard)
    assert heard.last["reason"] == "finished"


@pytest.mark.parametrize("stream", [True, False])
def test_long_text_is_spoken_whole_and_in_order(socket, stream):
    text = " ".join(f"Go {number}." for number in range(10, 20)) + "\n\n" + "so we ran and " * 22 + "stopped."
    heard = socket.say(text, timestamps=True, speed=4, stream=stream)
    assert heard.texts == text.split()
    starts = [word["start"] for word in heard.words]
    assert starts == sorted(starts)
    assert heard.seconds - 0.3 < heard.words[-1]["end"] <= heard.seconds


def test_speech_at_twice_the_speed_is_half_as_long_and_still_understood(socket):
    text = "Please put the green basket near the window before the children come home from school this afternoon."
    normal, fast = (socket.say(text, seed=1, speed=speed, timestamps=True) for speed in (1, 2))
    assert fast.seconds == pytest.approx(normal.seconds / 2, rel=0.01)
    assert fast.words[-1]["start"] == pytest.approx(normal.words[-1]["start"] / 2, rel=0.05)
    assert word_error_rate(text, transcribe(fast.pcm, 22_050)) < 0.15
