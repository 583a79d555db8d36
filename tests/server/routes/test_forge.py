import io
from types import SimpleNamespace

import pytest
import soundfile

from evenvox.server.routes.forge import Query
from support.served import post_speech, sound_alike
from support.voices import JOHN

# Forge's own defaults, spelt out.
DEFAULTS = (
    "style=chat&seed=42&format=raw&bitrate=64k&prompt=&prompt1=&prompt2=&prefix=&bs=8&thr=100&eos=[uv_break]"
    "&enhance=False&denoise=false&speed=1&pitch=0&volume_gain=0.0&stream=0&chunk_size=64&no_cache=off"
)


@pytest.mark.parametrize("defaults", ["", DEFAULTS])
def test_the_default_reply_is_a_whole_wav_of_seed_42(server, client, defaults):
    response = client.get(f"/v1/tts?text=Good+morning.&spk={JOHN}&{defaults}")
    assert int(response.headers["content-length"]) == len(response.content)
    audio, rate = soundfile.read(io.BytesIO(response.content), dtype="int16")
    expected = post_speech(server, "Good morning.", voice=JOHN, seed=42, sample_rate=rate)
    assert sound_alike(audio.tobytes(), expected.content)


def test_it_streams_in_the_format_asked_for_and_seed_minus_one_is_random(client):
    query = {"text": "Yes.", "format": "ogg", "stream": "true", "seed": -1}
    first, second = (client.get("/v1/tts", params=query) for _ in range(2))
    assert (first.headers["transfer-encoding"], first.content[:4]) == ("chunked", b"OggS")
    assert first.content != second.content


def test_chattts_is_the_default_and_takes_forges_names_and_sampling():
    catalog = SimpleNamespace(
        cards=["piper", "chattts"], find_voice=lambda options: [SimpleNamespace(id=options.model)]
    )
    assert Query(text="Hi.").options(catalog).model == "chattts"
    query = Query(text="Hi.", model="chat-tts", spk="2222", prompt="[speed_3]", prefix="[oral_2]", top_k=5)
    options = query.options(catalog)
    assert (options.model, options.voice) == ("chattts", "seed:2222")
    assert options.own == {"prompt": "[speed_3][oral_2]", "temperature": None, "top_p": 0.5, "top_k": 5}


@pytest.mark.parametrize(
    ("param", "value", "status"),
    [
        ("text", "", 400),
        ("text", " ", 400),
        ("text", "[pause:1m] Hi.", 400),
        ("spk", "female2", 404),
        ("model", "f5-tts", 404),
        ("format", "midi", 400),
        ("speed", "9", 400),
        ("speed", "nan", 400),
        ("temperature", "0.3", 400),
        ("prefix", "[oral_2]", 400),
        ("style", "angry", 400),
        ("pitch", "2", 400),
        ("enhance", "true", 400),
        ("bitrate", "320k", 400),
        ("reverb", "1", 400),
    ],
)
def test_a_parameter_that_cannot_be_honoured_is_refused_by_forges_name(client, param, value, status):
    response = client.get("/v1/tts", params={"text": "Hi.", param: value})
    assert (response.status_code, response.json()["error"]["param"]) == (status, param)
