"""Voices that come and go on a running server. The tests share it, and its hub on loopback."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import httpx
import psutil
import pytest

from evenvox.bench.load.launch import launch
from support import hub
from support.served import Socket, metric, post_speech, sound_alike, wait_until
from support.voices import HIGH, JOHN, MEDIUM, card_of, onnx_path

TEXT = "The ferry leaves at dawn."
OFFERED, BROKEN, HUGE = "de_DE-anna-low", "de_DE-broken-medium", "fr_FR-huge-medium"


def published(name, size=63_000_000):
    locale, speaker, quality = name.split("-")
    language = {"code": locale, "name_english": "A language", "country_english": "A country"}
    file = f"{locale[:2]}/{locale}/{speaker}/{quality}/{name}.onnx"
    return file, {"key": name, "language": language, "quality": quality, "files": {file: {"size_bytes": size}}}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    root, export = tmp_path_factory.mktemp("home"), onnx_path(JOHN)
    (root / "voices").mkdir()
    (root / "voices/README.md").write_text("Mine")
    entries = dict([published(OFFERED), published(BROKEN), published(HUGE, 10**9), published("zh_CN-chaowen-medium")])
    files = {"voices.json": json.dumps({entry["key"]: entry for entry in entries.values()}).encode()}
    for name, content in ((OFFERED, export.read_bytes()), (BROKEN, b"<html>")):
        file = published(name)[0]
        files |= {file: content, f"{file}.json": Path(f"{export}.json").read_bytes()}
    with hub.serving(files) as remote:
        env = {"EVENVOX_CACHE": str(root / "cache"), "HF_HOME": str(root / "hub"), "HF_ENDPOINT": remote.url}
        arguments = ["--device=cpu", f"--model=piper:{card_of(MEDIUM).weights}", f"--voices={root}/voices"]
        with launch([*arguments, "--fetch-voices", "--fetch-limit=200MB", "--front-ends=2"], env) as server:
            yield SimpleNamespace(server=server, folder=root / "voices", root=root, remote=remote)


def listed(server):
    """It is polled, and loading certificates for each plain request would take half a core."""
    reply = httpx.get(f"{server.url}/v1/audio/voices", trust_env=False, verify=False)
    return {voice["id"]: voice for voice in reply.json()["voices"]}


def everywhere(home, condition):
    """Connections fall on either front end."""
    wait_until(lambda: all(condition(listed(home.server)) for _ in range(12)))


def speech(server, voice, **options):
    with Socket(server) as socket:
        heard = socket.say(TEXT, voice=voice, seed=3, **options)
    assert heard.last["type"] == "done", heard.last
    return heard.pcm


def lines_about(home, text):
    return [line for line in home.server.log.read_text().splitlines() if text in line]


def test_a_file_that_no_model_can_use_is_named_once(home):
    (home.folder / "half.safetensors").write_bytes(Path(card_of(JOHN).weights).read_bytes()[:100_000])
    (home.folder / "\udcc4\n.onnx").touch()
    wait_until(lambda: lines_about(home, "half.safetensors") and lines_about(home, r"\udcc4\n.onnx.json"))
    (home.folder / "later.txt").touch()
    wait_until(lambda: lines_about(home, "later.txt"))
    assert [len(lines_about(home, name)) for name in ("README.md", "half.safetensors")] == [1, 1]
    assert "half" not in listed(home.server)
    assert speech(home.server, MEDIUM)


def test_a_copied_voice_is_served_and_a_removed_one_goes_when_its_streams_end(home, server):
    for suffix in (".onnx", ".onnx.json"):
        shutil.copy(onnx_path(JOHN).with_suffix(suffix), home.folder / f"mine{suffix}")
    everywhere(home, lambda voices: "mine" in voices)
    expected = speech(server, JOHN)
    assert sound_alike(speech(home.server, "mine"), expected)

    (home.folder / "mine.onnx").write_bytes(b"a bad copy over a good voice")
    wait_until(lambda: lines_about(home, "mine.onnx is damaged"))
    assert sound_alike(speech(home.server, "mine"), expected)

    with Socket(home.server) as socket:
        socket.send("start", voice="mine", seed=3)
        assert socket.hear(until="started").last["type"] == "started"
        for path in home.folder.glob("mine.*"):
            path.unlink()
        everywhere(home, lambda voices: "mine" not in voices)
        socket.send("text", text=TEXT)
        socket.send("end")
        assert sound_alike(socket.hear().pcm, expected)
    assert post_speech(home.server, TEXT, voice="mine").status_code == 404


def test_a_new_architecture_is_built_while_serving_and_replacements_have_it(home):
    shutil.copy(card_of(HIGH).weights, home.folder / "fine.safetensors")
    everywhere(home, lambda voices: "fine" in voices)
    before = speech(home.server, "fine")
    assert metric(home.server, "batches_total", model="fine", stage="audio")
    for child in psutil.Process(home.server.pid).children():
        if {"worker", "front-end"} & set(child.cmdline()):
            child.kill()
    wait_until(lambda: len(lines_about(home, "warmed up")) == 2)
    wait_until(lambda: all(post_speech(home.server, "", voice="fine").status_code != 503 for _ in range(12)))
    assert sound_alike(speech(home.server, "fine"), before)


def test_a_voice_of_the_catalogue_is_listed_and_fetched_at_first_use(home):
    voices, asked = listed(home.server), home.remote.requests
    assert [name for name in voices if not voices[name]["installed"]] == [OFFERED, BROKEN, HUGE]
    assert post_speech(home.server, TEXT, voice="de_DE-other-low").status_code == 404
    assert home.remote.requests == asked

    first = speech(home.server, OFFERED)
    everywhere(home, lambda voices: voices[OFFERED]["installed"])
    # It is listed with the usual rate of its quality until it is here, and its first audio keeps that promise.
    assert (voices[OFFERED]["sample_rate"], listed(home.server)[OFFERED]["sample_rate"]) == (16000, 22050)
    assert sound_alike(first, speech(home.server, OFFERED, sample_rate=16000))
    assert [
        path.name
        for path in home.root.rglob("*")
        if path.is_file() and OFFERED in path.name and path.stat().st_size > 100
    ] == [f"{OFFERED}.safetensors"]


@pytest.mark.parametrize(("voice", "cause"), [(BROKEN, "is not a Piper voice"), (HUGE, "raise --fetch-limit")])
def test_a_voice_that_cannot_be_fetched_fails_its_request_and_the_log_says_why(home, voice, cause):
    reply = post_speech(home.server, TEXT, voice=voice)
    assert (reply.status_code, reply.json()["error"]["param"]) == (500, "voice")
    assert cause in lines_about(home, f"Cannot fetch {voice}")[0]


def test_without_the_option_no_request_starts_a_download_and_a_typo_gets_the_nearest_name(server):
    assert post_speech(server, TEXT, voice=HIGH).status_code == 404
    assert f"did you mean {JOHN}" in post_speech(server, TEXT, voice="en_US-jonh-medium").json()["error"]["message"]
