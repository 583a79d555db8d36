"""The protocol of `WS /v1/stream`."""

import asyncio
import io
import json
import random
import time
from unittest.mock import AsyncMock, Mock

import pytest
import soundfile

from evenvox.engine.errors import SpeechError
from evenvox.server.routes.stream import Connection
from support.served import ENDLESS_TEXT, sound_alike
from support.signals import level_db, samples
from support.voices import JOHN, MEDIUM


def assert_still_speaks(socket):
    heard = socket.say("Hi.")
    assert (heard.kinds[0], heard.last.get("reason")) == ("started", "finished")
    assert heard.pcm


def test_an_utterance_is_started_then_whole_samples_then_done(socket):
    heard = socket.say("Please hold the line.")
    started, *audio, done = heard.frames
    assert started == {"type": "started", "id": started["id"], "format": "pcm", "sample_rate": 22050}
    assert len(audio) > 1
    assert all(isinstance(frame, bytes) and frame and len(frame) % 2 == 0 for frame in audio)
    assert done == {"type": "done", "reason": "finished", "audio_seconds": pytest.approx(heard.seconds, abs=1e-5)}
    assert -30 < level_db(samples(heard.pcm)) < -15


def test_a_socket_is_reused_and_each_utterance_has_its_own_id_and_options(socket):
    first, second = socket.say("Yes.", sample_rate=8000).frames[0], socket.say("No.").frames[0]
    assert first["id"] != second["id"]
    assert (first["sample_rate"], second["sample_rate"]) == (8000, 22050)


def test_a_voice_or_a_model_alone_selects_the_speaker_and_neither_means_the_first(socket):
    def spoken(**options):
        return socket.say("Yes.", seed=1, **options).pcm

    assert spoken() == spoken(voice=MEDIUM, model=None) != spoken(voice=JOHN) == spoken(model=JOHN)


def test_wav_has_one_header_before_the_same_samples(socket):
    wav = socket.say("Hello there.", seed=1, format="wav").pcm
    audio, rate = soundfile.read(io.BytesIO(wav), dtype="int16")
    assert (audio.tobytes(), rate) == (socket.say("Hello there.", seed=1).pcm, 22050)


def test_text_cut_anywhere_is_spoken_in_the_same_words_and_starts_before_its_end(socket):
    opening, rest = "Dr. Li paid $42.50 today. Then ", "she left at 6:30pm."
    whole = socket.say(opening + rest, timestamps=True, speed=2, seed=1)
    cuts = random.Random(0)

    def send_in_pieces(text):
        while text:
            size = cuts.randint(1, 4)
            socket.send("text", text=text[:size])
            text = text[size:]

    socket.send("start", timestamps=True, speed=2, seed=1, idle_ms=60_000)
    send_in_pieces(opening)
    live = socket.hear(until="audio")
    assert live.kinds[-1] == "audio"
    send_in_pieces(rest)
    socket.send("end")
    socket.hear(heard=live)
    assert live.texts == (opening + rest).split()
    assert live.words == whole.words


def test_text_that_looks_finished_is_spoken_after_idle_ms(socket):
    sent_at = time.monotonic()
    socket.send("start", text="That is all.", idle_ms=700)
    assert socket.hear(until="audio").kinds == ["started", "audio"]
    assert time.monotonic() - sent_at > 0.65


@pytest.mark.parametrize("text", ["It costs 42.", "Ask Dr.", "And then we"])
def test_text_that_may_go_on_waits_for_a_flush_which_leaves_the_utterance_open(socket, text):
    socket.send("start", text=text, idle_ms=0, timestamps=True, speed=2)
    heard = socket.hear(until="started")
    with pytest.raises(TimeoutError):
        socket.receive(0.3)
    socket.send("flush")
    assert socket.hear(until="words", heard=heard).texts == text.split()
    socket.send("text", text="More.")
    socket.send("end")
    assert socket.hear(heard=heard).texts == [*text.split(), "More."]


def test_cancel_ends_the_utterance_and_reports_the_audio_that_was_sent(socket):
    socket.send("start", text=ENDLESS_TEXT, end=True)
    heard = socket.hear(until="audio")
    socket.send("cancel")
    socket.hear(heard=heard)
    assert heard.last == {
        "type": "done",
        "reason": "cancelled",
        "audio_seconds": pytest.approx(heard.seconds, abs=1e-5),
    }
    assert_still_speaks(socket)


def test_each_start_cancels_the_one_before_and_gets_exactly_one_ending(socket):
    for _ in range(3):
        socket.send("start", text=ENDLESS_TEXT)
    socket.send("start", speed=0)
    socket.send("start", text="Hi.", end=True)
    endings = [socket.hear().last for _ in range(5)]
    assert [last.get("reason") or last["code"] for last in endings] == [
        *["cancelled"] * 3,
        "invalid_request",
        "finished",
    ]
    assert_still_speaks(socket)


def test_control_frames_are_ignored_with_no_utterance_open(socket):
    for _ in ("before the first", "after a done"):
        socket.send("text", text="Unheard. ")
        for kind in ("flush", "end", "cancel"):
            socket.send(kind)
        assert socket.say("Hi.", timestamps=True).texts == ["Hi."]


@pytest.mark.parametrize("text", ["", " \n", "...", "🙂", "<!-- a note -->"])
def test_text_with_nothing_to_say_finishes_without_audio(socket, text):
    heard = socket.say(text, sample_rate=16000, timestamps=True, format="wav")
    assert heard.frames[1:] == [{"type": "done", "reason": "finished", "audio_seconds": 0}]


def test_a_pause_is_that_much_silence_wherever_it_stands(socket):
    plain, paused = (socket.say(text, seed=1).pcm for text in ("Yes.", '[pause:1s] Yes. <break time="200ms"/>'))
    assert sound_alike(paused, bytes(44100) + plain + bytes(8820))
    assert socket.say("[pause:2.5s]").pcm == bytes(110250)


def test_a_lexicon_respells_words_for_its_own_utterance_only(socket):
    respelled = socket.say("Use nginx.", seed=1, lexicon={"nginx": "a red kite"}, timestamps=True)
    assert respelled.texts == ["Use", "nginx."]
    assert respelled.pcm == socket.say("Use a red kite.", seed=1).pcm != socket.say("Use nginx.", seed=1).pcm


def test_speed_divides_the_duration(socket):
    normal, fast = (socket.say("Please hold the line.", seed=1, speed=speed).seconds for speed in (1, 2))
    assert normal / fast == pytest.approx(2, rel=0.03)


def test_audio_is_never_further_ahead_of_playback_than_max_lead_seconds(socket):
    sent_at, seconds = time.monotonic(), 0
    socket.send("start", text="[pause:1s] Yes.", end=True, seed=1, max_lead_seconds=0.3)
    heard = socket.hear(until="started")
    while socket.hear(until="audio", heard=heard).kinds[-1] == "audio":
        seconds += len(heard.last) / 44100
        assert seconds - (time.monotonic() - sent_at) <= 0.31
    assert sound_alike(heard.pcm, socket.say("[pause:1s] Yes.", seed=1).pcm)


def test_cancel_interrupts_a_paced_utterance(socket):
    socket.send("start", text="[pause:30s]", end=True, max_lead_seconds=1)
    heard = socket.hear(until="audio")
    socket.send("cancel")
    assert socket.hear(heard=heard).last["reason"] == "cancelled"
    assert heard.seconds < 30


@pytest.mark.parametrize(
    ("fields", "code", "mentions"),
    [
        ({"speed": 9}, "invalid_request", ["speed", "0.25 to 4"]),
        ({"speed": "1"}, "invalid_request", ["speed", "a number"]),
        ({"sample_rate": 100}, "invalid_request", ["sample_rate", "8000 to 48000"]),
        ({"seed": 1.5}, "invalid_request", ["seed", "integer"]),
        ({"idle_ms": -1}, "invalid_request", ["idle_ms", "0 to 60000"]),
        ({"max_lead_seconds": 0}, "invalid_request", ["max_lead_seconds", "0.1 to 3600"]),
        ({"format": "midi"}, "invalid_request", ["format", "pcm"]),
        ({"text": 7}, "invalid_request", ["text", "a string"]),
        ({"end": "yes"}, "invalid_request", ["end", "true or false"]),
        ({"sped": 2}, "invalid_request", ["'sped'", "speed"]),
        ({"language": "xx"}, "invalid_request", ["language", "en-us"]),
        ({"lexicon": {"a": 1}}, "invalid_request", ["lexicon", "respellings"]),
        ({"lexicon": {" ": "blank"}}, "invalid_request", ["lexicon", "no word"]),
        ({"temperature": 0.5}, "invalid_request", ["temperature", "chattts"]),
        ({"text": "[pause:31s] Hi.", "end": True}, "invalid_request", ["text", "30 seconds"]),
        ({"voice": "nobody"}, "unknown_voice", ["voice", MEDIUM, JOHN]),
        ({"model": MEDIUM, "voice": JOHN}, "unknown_voice", ["voice", MEDIUM]),
        ({"model": "nothing"}, "unknown_model", ["model", MEDIUM, JOHN]),
        ({"text": "a" * 1_000_001}, "too_large", ["text", "1,000,000"]),
    ],
)
def test_a_bad_start_names_the_field_and_what_is_allowed(socket, fields, code, mentions):
    socket.send("start", **fields)
    error = socket.hear().last
    assert (error["type"], error["code"]) == ("error", code)
    assert [word for word in mentions if word not in error["message"]] == []
    assert socket.say("").kinds == ["started", "done"]


@pytest.mark.parametrize(
    ("frame", "mention"),
    [
        ("{", "JSON object"),
        ("[]", "JSON object"),
        ('{"type":"text","text":"\\ud83d"}', "JSON object"),
        (b"\0\0", "text frames"),
        ("{}", "start, text, flush, end or cancel"),
        ('{"type":["end"]}', "start, text, flush, end or cancel"),
        ('{"type":"text"}', "text must be a string"),
        ('{"type":"text","text":"Hi.","end":true}', "'end' is not a field"),
        ('{"type":"end","text":"Bye."}', "'text' is not a field"),
    ],
)
def test_a_bad_frame_ends_the_utterance_with_one_error(socket, frame, mention):
    socket.send("start")
    socket.connection.send(frame)
    heard = socket.hear()
    assert heard.kinds == ["started", "error"]
    assert mention in heard.last["message"]
    assert_still_speaks(socket)


def test_a_malformed_frame_is_answered_even_with_no_utterance_open(socket):
    socket.connection.send("hello")
    assert socket.receive()["code"] == "invalid_request"
    assert_still_speaks(socket)


def test_text_after_the_end_is_an_error(socket):
    socket.send("start", text=ENDLESS_TEXT, end=True)
    socket.send("text", text="Late.")
    assert "after the utterance's end" in socket.hear().last["message"]


def test_the_length_limit_counts_all_of_an_utterances_pieces(socket):
    socket.send("start", text=" " * 999_999)
    socket.send("text", text="Hi")
    assert socket.hear().last["code"] == "too_large"
    assert socket.say(" " * 999_997 + "Hi.", timestamps=True).texts == ["Hi."]


@pytest.mark.parametrize(("code", "retry"), [("overloaded", {"retry_after": 7}), ("internal", {})])
def test_only_an_overloaded_error_says_when_to_retry(code, retry):
    async def frames():
        yield '{"type": "start"}'

    error = SpeechError(code, "no")
    error.retry_seconds = 7
    caller = Mock(open=Mock(side_effect=error), refuse=Mock(return_value="1"))
    socket = Mock(caller=caller, frames=frames, parse=json.loads, send=AsyncMock())
    asyncio.run(Connection(socket).run())
    socket.send.assert_awaited_once_with("error", id="1", code=code, message="no", **retry)
