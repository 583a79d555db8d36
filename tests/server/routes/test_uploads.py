"""Recordings added and removed over HTTP, on a server with a key and two front ends."""

import asyncio
import io
from types import SimpleNamespace

import av
import httpx
import numpy as np
import openai
import pytest

from evenvox.bench.load.launch import launch
from evenvox.clients import AsyncClient, Client, EvenvoxError
from evenvox.engine.errors import SpeechError
from evenvox.engine.models import prepare
from evenvox.engine.voices import uploading
from support.qwen3_tts import checkpoint, write_recording
from support.served import http

KEY, PATH = "a-key-for-uploads", "/v1/audio/voices"
FIXED = {"min_tokens": 2, "max_tokens": 2, "seed": 1}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, sample = tmp_path_factory.mktemp("voices"), tmp_path_factory.mktemp("sample") / "me.wav"
    write_recording(sample)
    (folder / "notes.txt").write_text("The operator's.")
    env = {"EVENVOX_API_KEY": KEY, "EVENVOX_CACHE": str(cache := tmp_path_factory.mktemp("cache"))}
    arguments = [f"--model=qwen3-tts:{checkpoint('base')}", f"--voices={folder}", "--allow-voice-uploads"]
    with launch([*arguments, "--device=cpu", "--front-ends=2"], env) as server:
        yield SimpleNamespace(url=server.url, server=server, folder=folder, sample=sample, cache=cache)


def post(site, name="me", audio=None, headers=None, **fields):
    files = {"audio_sample": ("../../x.wav", site.sample.read_bytes() if audio is None else audio)}
    headers = {"Authorization": f"Bearer {KEY}"} if headers is None else headers
    with http(site.server) as client:
        return client.post(PATH, data={"name": name, **fields}, files=files, headers=headers)


def stored(site):
    return sorted(path.name for path in site.folder.iterdir() if path.name != "notes.txt")


def encodings(site):
    return list(site.cache.glob("*/recordings/**/*.safetensors"))


def test_the_openai_sdk_adds_a_voice_that_speaks_at_once_and_our_client_removes_it(site):
    sdk = openai.OpenAI(base_url=f"{site.url}/v1", api_key=KEY, max_retries=0)
    extra = {"transcript": "This is me."}
    voice = sdk.audio.voices.create(name="Zoë 2", audio_sample=site.sample, consent="cons_1", extra_body=extra)
    for _ in range(8):  # connections fall on either front end
        with Client(site.url, KEY) as client:
            assert client.speak("Hello.", voice=voice.id, **FIXED).pcm
    assert (site.folder / "Zoë 2.wav").read_bytes() == site.sample.read_bytes()
    assert (site.folder / "Zoë 2.txt").read_text() == "This is me."
    listing = httpx.get(site.url + PATH, trust_env=False).json()
    assert (listing["uploads"], [(each["id"], each["removable"]) for each in listing["voices"]]) == (
        True,
        [("Zoë 2", True)],
    )

    assert "is taken" in post(site, "zoë 2").json()["error"]["message"]
    assert encodings(site)
    with Client(site.url, KEY) as client:
        client.delete_voice(voice.id)
        assert (client.voices(), stored(site), encodings(site)) == ([], [], [])
        with pytest.raises(EvenvoxError, match="not a recording"):
            client.delete_voice("notes")
    assert (site.folder / "notes.txt").exists()


def test_a_browsers_webm_is_kept_as_a_file_that_the_folder_takes(site):
    with av.open(webm := io.BytesIO(), "w", "webm") as container:
        stream = container.add_stream("libopus", 48_000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.sin(np.arange(96_000, dtype=np.float32) / 20)[None] / 3, "flt", "mono")
        frame.sample_rate = 48_000
        container.mux(stream.encode(frame) + stream.encode(None))

    async def add_and_delete():
        async with AsyncClient(site.url, KEY) as client:
            assert await client.add_voice("web", webm.getvalue()) == "web"
            assert (stored(site), await client.voices()) == (["web.flac"], ["web"])
            await client.delete_voice("web")

    asyncio.run(add_and_delete())


@pytest.mark.parametrize("name", ["", "../up", "a/b", ".hidden", "a.txt", "seed:1", "a\nb", "a" * 51, "notes"])
def test_a_name_is_never_a_path_or_another_files(site, name):
    reply = post(site, name)
    assert (reply.status_code, reply.json()["error"]["param"], stored(site)) == (400, "name", [])


def test_what_is_not_a_usable_recording_is_refused_and_leaves_nothing(site, tmp_path):
    write_recording(tmp_path / "short.wav", 0.3)
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{site.sample}\n#EXT-X-ENDLIST\n".encode()
    for audio, cause in (((tmp_path / "short.wav").read_bytes(), "^me.wav .*too short"), (playlist, "must be a WAV")):
        with Client(site.url, KEY) as client, pytest.raises(EvenvoxError, match=cause):
            client.add_voice("me", audio)
    assert post(site, audio=bytes(2**24)).status_code == 413
    assert post(site, transcript="a" * 20_000).status_code == 400
    assert stored(site) == []


def test_a_model_that_needs_a_transcript_asks_for_that_field(site, tmp_path):
    upload = uploading.Upload(str(tmp_path), [prepare("chattts", seeded=True)], "me", site.sample.read_bytes(), "")
    _, message, field = uploading.store(upload).refusal
    assert (field, "needs a transcript" in message, list(tmp_path.iterdir())) == ("transcript", True, [])


def test_recordings_are_limited_in_number(tmp_path):
    for number in range(uploading.MAX_RECORDINGS):
        (tmp_path / f"{number}.wav").touch()
    with pytest.raises(SpeechError, match="limited to 200 recordings"):
        uploading._check_place(tmp_path, "one more")


def test_uploads_need_the_option_the_key_and_an_allowed_origin(site, server):
    assert post(site, headers={}).status_code == 401
    assert post(site, headers={"Authorization": f"Bearer {KEY}", "Origin": "https://example.com"}).status_code == 403
    with http(site.server) as client:
        assert client.delete(f"{PATH}/me").status_code == 401
    with Client(server.url) as client, pytest.raises(EvenvoxError, match="--allow-voice-uploads"):
        client.add_voice("me", site.sample)
