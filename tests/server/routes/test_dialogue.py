"""Directions in the text, as they sound."""

import numpy as np
import pytest

from support.served import Socket, post_speech, sound_alike
from support.voices import JOHN, MEDIUM

FIRST, SECOND = "Who is there?", "Only me."


def samples(heard, start=0.0, end=None):
    rate = heard.frames[0]["sample_rate"]
    return np.frombuffer(heard.pcm, np.int16)[round(start * rate) : end and round(end * rate)].astype(float)


def test_a_dialogue_is_the_same_however_it_is_written_sent_or_made(socket):
    options = {"seed": 1, "timestamps": True, "model": MEDIUM}
    ssml = f'<speak><voice name="{JOHN}">{FIRST}</voice> {SECOND}</speak>'
    whole = socket.say(ssml, **options)
    assert whole.texts == f"{FIRST} {SECOND}".split()
    alone = socket.say(FIRST, seed=1, voice=JOHN).pcm
    assert sound_alike(whole.pcm[: len(alone)], alone)
    assert not sound_alike(whole.pcm, socket.say(f"{FIRST} {SECOND}", seed=1, voice=JOHN).pcm)

    socket.send("start", **options)
    for character in ssml:
        socket.send("text", text=character)
    socket.send("end")
    for other in socket.hear(), socket.say(f"[voice:{JOHN}]{FIRST}[voice:{MEDIUM}]{SECOND}", stream=False, **options):
        assert sound_alike(other.pcm, whole.pcm)
        assert other.words == whole.words


def test_tags_multiply_the_requests_speed_and_volume(socket):
    tagged = socket.say(f'<prosody rate="200%" volume="50%">{FIRST}</prosody>', seed=1, speed=1.5, volume=0.5)
    assert sound_alike(tagged.pcm, socket.say(FIRST, seed=1, speed=3, volume=0.25).pcm)


def test_words_are_timed_across_changes_of_pace_and_volume(socket):
    text = 'One <prosody rate="3">two</prosody> <prosody volume="silent" rate="0.4">three</prosody> four.'
    heard = socket.say(text, seed=1, timestamps=True, sample_rate=16000)
    loudness = [samples(heard, word["start"], word["end"]).std() for word in heard.words]
    assert [each > 100 for each in loudness] == [True, True, False, True]


def test_a_tag_in_a_sentence_leaves_no_gap_and_no_words_that_overlap(socket):
    heard = socket.say('I am <prosody volume="90%">really</prosody> sure.', voice=JOHN, seed=1, timestamps=True)
    audible = np.flatnonzero(abs(samples(heard)) > 200)
    assert np.diff(audible).max() / heard.frames[0]["sample_rate"] < 0.14
    edges = [word[edge] for word in heard.words for edge in ("start", "end")]
    assert (heard.texts, edges) == (["I", "am", "really", "sure."], sorted(edges))


@pytest.mark.parametrize(
    ("tag", "status", "cause"),
    [
        ("[voice:nobody]", 404, "nobody"),
        ('<lang xml:lang="xx">', 400, "xx"),
        ('<prosody rate="zippy">', 400, "zippy"),
    ],
)
def test_a_bad_tag_in_a_whole_text_is_refused_before_any_audio(server, tag, status, cause):
    reply = post_speech(server, f"{FIRST} {FIRST} {FIRST} {FIRST} {tag} {SECOND}")
    assert (reply.status_code, reply.json()["error"]["param"]) == (status, "input")
    assert cause in reply.json()["error"]["message"]


def test_a_bad_tag_in_live_text_ends_only_its_utterance(server):
    with Socket(server) as socket:
        socket.send("start", text="Hi. [voice:nob")
        socket.send("text", text="ody] Hi.")
        assert socket.hear().last["code"] == "unknown_voice"
        assert socket.say("Hi.").last["reason"] == "finished"
