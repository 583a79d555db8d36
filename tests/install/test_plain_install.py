"""What `pip install .` gives a user today: the wheel, no extras, and the newest version that each range allows.

The other tests run on the lock, beside the `dev` extra, which brings more packages and holds some of ours back.
"""

import io
import re
import shutil
import subprocess
import sys
import tomllib
import wave
import zipfile
from pathlib import Path

import av
import pytest

from evenvox.bench.load.launch import launch
from support import qwen3_tts
from support.chattts import checkpoint
from support.kokoro import voices_folder
from support.served import http
from support.voices import MEDIUM
from support.whisper import transcribe, word_error_rate

pytestmark = pytest.mark.timeout(1800)  # a CUDA build of torch is gigabytes

ROOT = Path(__file__).parents[2]
TEXT = "Please bring 12 apples to the station."


def run(*command, cwd):
    finished = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


@pytest.fixture(scope="module")
def source_files():
    listed = run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines()
    return [name for name in listed if (ROOT / name).is_file()]


@pytest.fixture(scope="module")
def wheel(source_files, tmp_path_factory):
    """Built from a copy, since setuptools would pack whatever an earlier build left in `build/`."""
    folder = tmp_path_factory.mktemp("source")
    for name in source_files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", ".", cwd=folder)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def home(wheel, tmp_path_factory):
    """A folder away from the checkout, with the environment in `venv` and an empty cache."""
    folder = tmp_path_factory.mktemp("home")
    (torch,) = re.findall(r"^torch==\S+", (ROOT / "constraints.txt").read_text(), re.MULTILINE)
    run(sys.executable, "-m", "venv", "venv", cwd=folder)
    run("venv/bin/pip", "install", "--no-compile", wheel, torch, cwd=folder)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def environment(home):
    return {"EVENVOX_CACHE": str(home / "cache"), "PYTHONPATH": ""}


@pytest.fixture(scope="module")
def installed_server(home, environment):
    models = [
        f"--model={spec}"
        for spec in ("piper", "kokoro", f"chattts:{checkpoint()}", f"qwen3-tts:{qwen3_tts.checkpoint()}")
    ]
    arguments = ["--device=cpu", *models, f"--voices={voices_folder()}"]
    with launch(arguments, environment, program=["env", f"--chdir={home}", str(home / "venv/bin/evenvox")]) as running:
        yield running
        assert "Traceback" not in running.log.read_text()


@pytest.fixture
def say(home, environment):
    def say(*arguments):
        settings = [f"{name}={value}" for name, value in environment.items()]
        run("env", *settings, "venv/bin/evenvox", "say", TEXT, "--seed=1", "-o", "said.wav", *arguments, cwd=home)
        with wave.open(str(home / "said.wav")) as wav:
            return transcribe(wav.readframes(wav.getnframes()), wav.getframerate()).replace("twelve", "12")

    return say


def test_the_wheel_holds_every_file_of_the_package_and_nothing_else(wheel, source_files):
    folders = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["package-dir"].values()
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert packed == {f"evenvox/{name}" for name in source_files if name.split("/")[0] in folders}


def test_piper_speaks_without_a_server(say):
    assert word_error_rate(TEXT, say("--device=cpu")) < 0.2


@pytest.mark.parametrize("voice", [MEDIUM, "af_heart"], ids=["piper", "kokoro"])
def test_published_weights_are_understood(installed_server, say, voice):
    assert word_error_rate(TEXT, say(f"--url={installed_server.url}", f"--voice={voice}")) < 0.2


@pytest.mark.parametrize("text", ["Hello [uv_break] world.", "医生用镊子夹起棉球。"], ids=["english", "chinese"])
def test_chattts_speaks_from_a_folder_in_the_published_layout(installed_server, text):
    """Its weights are random, so there is only sound to check for."""
    request = {"model": "chattts", "input": text, "response_format": "pcm", "min_tokens": 24, "max_tokens": 24}
    with http(installed_server) as client:
        response = client.post("/v1/audio/speech", json=request)
    assert response.status_code == 200, response.text
    assert len(response.content) > 20_000
    assert any(response.content)


def test_qwen3_tts_speaks_from_a_folder_in_the_published_layout(installed_server):
    request = {"voice": "ryan", "input": "Hello.", "response_format": "pcm", "min_tokens": 8, "max_tokens": 8}
    with http(installed_server) as client:
        response = client.post("/v1/audio/speech", json=request)
    assert response.status_code == 200, response.text
    assert len(response.content) > 20_000
    assert any(response.content)


@pytest.mark.parametrize("format", ["mp3", "opus", "aac", "flac"])
def test_each_codec_gives_audio_that_decodes(installed_server, format):
    with http(installed_server) as client:
        response = client.post("/v1/audio/speech", json={"input": TEXT, "response_format": format})
    with av.open(io.BytesIO(response.content)) as file:
        assert sum(frame.samples / frame.sample_rate for frame in file.decode()) > 1


@pytest.mark.parametrize("path", ["/", "/docs", "/openapi.json", "/metrics"])
def test_each_page_is_served(installed_server, path):
    with http(installed_server) as client:
        assert client.get(path).status_code == 200
