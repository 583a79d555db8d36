"""Both clients against the real server."""

import asyncio
import subprocess
import sys
import threading
import wave
from concurrent.futures import ThreadPoolExecutor
from tempfile import NamedTemporaryFile

import numpy as np
import pytest

from evenvox.clients import AsyncClient, Client, EvenvoxError, Speech

SHORT = "Good morning to you."
LONG = "This sentence is here to keep the server talking. " * 200


@pytest.fixture
def client(server):
    with Client(server.url) as client:
        yield client


def run(server, scenario):
    async def main():
        async with AsyncClient(server.url) as client:
            return await scenario(client)

    return asyncio.run(main())


def same_audio(first: bytes, second: bytes) -> bool:
    """Equal but for rounding, which depends on who shares a batch."""
    a, b = (np.frombuffer(pcm, "<i2").astype(int) for pcm in (first, second))
    return len(a) == len(b) > 0 and np.abs(a - b).max() < 64


def test_clients_import_neither_torch_nor_the_rest_of_the_package():
    code = "import sys, evenvox.clients; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "torch" not in modules
    assert {name.split(".")[1] for name in modules if name.startswith("evenvox.")} == {"clients"}


def test_voices_are_listed_by_id(server, client):
    assert client.voices() == run(server, AsyncClient.voices)
    assert {"en_US-ljspeech-medium", "en_US-john-medium"} <= set(client.voices())


def test_speech_is_saved_as_wav_at_the_rate_asked_for(client, tmp_path):
    speech = client.speak(SHORT, sample_rate=16_000)
    speech.save(tmp_path / "speech.wav")
    with wave.open(str(tmp_path / "speech.wav")) as wav:
        assert (wav.getframerate(), wav.getnchannels(), wav.getsampwidth()) == (16_000, 1, 2)
        assert wav.readframes(wav.getnframes()) == speech.pcm
    assert 0.5 < speech.seconds < 4


def test_every_way_of_asking_gives_the_same_audio(server, client):
    pieces = ["Good mor", "", "ning to", " you."]

    async def async_pieces():
        for piece in pieces:
            yield piece

    async def scenario(client):
        streamed = b"".join([chunk.pcm async for chunk in client.stream(async_pieces(), seed=1)])
        return streamed, (await client.speak(iter(pieces), seed=1)).pcm, (await client.speak(SHORT, seed=1)).pcm

    whole = client.speak(SHORT, seed=1).pcm
    streamed = b"".join(chunk.pcm for chunk in client.stream(pieces, seed=1))
    for pcm in (streamed, client.speak(SHORT, seed=1, stream=False).pcm, *run(server, scenario)):
        assert same_audio(pcm, whole)


def test_no_text_gives_no_audio(client):
    speech = client.speak([])
    assert (speech.pcm, speech.seconds) == (b"", 0)


def test_audio_arrives_while_text_is_still_being_written(client):
    heard = threading.Event()

    def pieces():
        yield "This is the first sentence. And here "
        assert heard.wait(20)
        yield "is the second."

    for _ in client.stream(pieces()):
        heard.set()
    assert heard.is_set()


def test_a_blocking_source_does_not_stall_the_event_loop(server):
    heard = threading.Event()

    def pieces():
        yield "This is the first sentence. And here "
        assert heard.wait(20)
        yield "is the second."

    async def scenario(client):
        async for _ in client.stream(pieces()):
            heard.set()

    run(server, scenario)
    assert heard.is_set()


def test_leaving_a_stream_early_leaves_the_client_usable(server, client):
    async def scenario(client):
        async for _ in client.stream(LONG):
            break
        return await client.speak(SHORT, seed=1)

    expected = client.speak(SHORT, seed=1)
    for _ in client.stream(LONG):
        break
    assert same_audio(client.speak(SHORT, seed=1).pcm, expected.pcm)
    assert same_audio(run(server, scenario).pcm, expected.pcm)


def test_an_exception_in_the_text_source_reaches_the_caller(server, client):
    def pieces():
        yield "Half a"
        raise KeyError("the language model failed")

    async def scenario(client):
        with pytest.raises(KeyError, match="language model"):
            await client.speak(pieces())
        return await client.speak(SHORT)

    with pytest.raises(KeyError, match="language model"):
        client.speak(pieces())
    assert client.speak(SHORT).seconds > 0
    assert run(server, scenario).seconds > 0


def test_a_server_error_has_its_code_and_leaves_the_client_usable(client):
    with pytest.raises(EvenvoxError) as raised:
        client.speak(SHORT, voice="nobody")
    assert raised.value.code == "unknown_voice"
    assert "nobody" in raised.value.message
    assert client.speak(SHORT).seconds > 0


def test_concurrent_calls_each_get_their_own_audio(server, client):
    texts = ["One.", "Two and two.", "Three, three and three."]

    async def scenario(client):
        return await asyncio.gather(*(client.speak(text, seed=1) for text in texts))

    alone = [client.speak(text, seed=1) for text in texts]
    with ThreadPoolExecutor(len(texts)) as threads:
        threaded = list(threads.map(lambda text: client.speak(text, seed=1), texts))
    for together in (threaded, run(server, scenario)):
        assert all(same_audio(a.pcm, b.pcm) for a, b in zip(alone, together, strict=True))


def test_a_program_can_exit_in_the_middle_of_a_stream(server):
    code = f"from evenvox.clients import Client; chunks = Client({server.url!r}).stream({LONG!r}); next(chunks)"
    finished = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=30)
    assert (finished.returncode, finished.stderr) == (0, "")


def test_timestamps_name_the_words_in_order(client):
    speech = client.speak(SHORT, timestamps=True)
    assert [word.text.strip(".") for word in speech.words] == ["Good", "morning", "to", "you"]
    times = [time for word in speech.words for time in (word.start, word.end)]
    assert times == sorted(times)
    assert times[-1] <= speech.seconds


def test_the_server_judges_the_names_of_options_so_that_any_familys_can_be_sent(server):
    with Client(server.url) as client, pytest.raises(EvenvoxError, match="'sped' is not a field"):
        client.speak("Hi.", sped=2)


def test_a_temporary_file_that_is_held_open_gets_what_is_saved_to_its_name():
    with NamedTemporaryFile(suffix=".wav") as file:
        Speech(bytes(200), 8000, ()).save(file.name)
        assert len(file.read()) == 44 + 200
