"""Bad downloads, damaged caches, full disks and hostile files, for every family."""

import os
import pickle
import resource
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import torch
from huggingface_hub import constants
from safetensors.numpy import save

from evenvox.engine.errors import SetupError
from evenvox.engine.models import FAMILIES, open_card, prepare
from evenvox.engine.models.chattts.layout import STATISTICS_FILE
from evenvox.engine.models.chattts.store import HUB_FILES
from evenvox.engine.models.common import cache, hub
from evenvox.engine.models.kokoro.store import MODEL_FILE
from evenvox.engine.models.qwen3_tts.layout import FILES as QWEN_FILES
from support.chattts import checkpoint
from support.hub import serving
from support.shelves import the_problem

PIPER_FILE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
TENSORS = save({"weight": np.arange(1000.0)})


def truncated(content):
    return content[: len(content) // 2]


def altered(content):
    return content[:-8] + bytes(8)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("EVENVOX_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "downloads"))
    return tmp_path


@pytest.fixture
def remote(home, monkeypatch):
    """Its files are no models, since these faults come before anything reads them."""
    names = [PIPER_FILE, f"{PIPER_FILE}.json", MODEL_FILE, *HUB_FILES, *QWEN_FILES]
    with serving({name: name.encode() * 200 for name in names}) as running:
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, running.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", running.url)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        yield running


@contextmanager
def disk_that_fills():
    limits, bytecode = resource.getrlimit(resource.RLIMIT_FSIZE), sys.dont_write_bytecode
    sys.dont_write_bytecode = True  # an import would leave a truncated .pyc
    resource.setrlimit(resource.RLIMIT_FSIZE, (1500, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        sys.dont_write_bytecode = bytecode


def refusal(spec, **options):
    with pytest.raises(SetupError) as caught:
        prepare(spec, **options)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def downloads(home):
    return list(home.glob("downloads/*/blobs/*"))


def test_a_truncated_download_stops_the_server_with_one_line(remote, home):
    remote.damage = truncated
    env = os.environ | {"HF_ENDPOINT": remote.url, "HF_HOME": str(home), "HF_HUB_OFFLINE": "0"}
    command = [sys.executable, "-m", "evenvox.server", "serve", "--device=cpu", "--port=0", "--model=kokoro"]
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1
    assert "cannot fetch onnx-community/Kokoro" in line


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("damage", "cause"), [(truncated, "should be of size"), (altered, "arrives damaged")])
def test_a_bad_download_is_refused_and_not_kept(remote, home, family, damage, cause):
    remote.damage = damage
    assert cause in refusal(family)
    assert downloads(home) == []


@pytest.mark.parametrize("family", FAMILIES)
def test_a_disk_that_fills_during_a_download_is_named(remote, home, family):
    with disk_that_fills():
        assert refusal(family).startswith(f"cannot write to {home}/downloads (File too large)")
    assert downloads(home) == []


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("damage", [truncated, altered])
def test_a_download_that_is_damaged_later_is_fetched_again(remote, home, family, damage):
    refusal(family)
    whole = {blob: blob.read_bytes() for blob in downloads(home)}
    assert whole
    for blob, content in whole.items():
        blob.write_bytes(damage(content))
    refusal(family)
    assert {blob: blob.read_bytes() for blob in downloads(home)} == whole


def test_a_fetched_folder_is_found_without_asking_the_hub(remote):
    folder, asked = hub.fetch_folder("some/model", HUB_FILES, ""), remote.requests
    assert (hub.cached("some/model", HUB_FILES), remote.requests) == (folder, asked)


@pytest.mark.parametrize("damage", [truncated, altered, lambda _: save({"other": np.ones(1)})])
def test_a_damaged_conversion_is_made_again(damage):
    path = cache.filled(cache.location("model"), lambda: TENSORS)
    assert cache.filled(path, lambda: b"not needed").read_bytes() == TENSORS
    path.write_bytes(damage(TENSORS))
    assert cache.filled(path, lambda: TENSORS).read_bytes() == TENSORS


def test_a_disk_that_fills_during_a_conversion_is_named_and_keeps_nothing(home):
    with disk_that_fills(), pytest.raises(SetupError, match=f"cannot write to {home}/cache .*EVENVOX_CACHE"):
        cache.filled(cache.location("model"), lambda: TENSORS)
    assert [path.name for path in (home / "cache").iterdir()] == [".lock"]


def test_servers_that_start_together_convert_once_and_clear_what_a_killed_one_left(home):
    left, made = home / "cache/.model.safetensors.7.partial", []
    left.parent.mkdir()
    left.write_bytes(truncated(TENSORS))

    def make():
        made.append(True)
        time.sleep(0.1)
        return TENSORS

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(cache.filled, [cache.location("model")] * 4, [make] * 4))
    assert (len(made), left.exists()) == (1, False)


def test_every_family_names_a_cache_that_cannot_be_written(home):
    (home / "cache").touch()
    (home / "voices").mkdir()
    (home / "voices/af_heart.bin").write_bytes(bytes(510 * 1024))
    (home / "model.onnx").touch()
    for spec in ("piper", f"kokoro:{home}", f"chattts:{checkpoint()}"):
        assert refusal(spec).startswith(f"cannot write to {home}/cache/")


class Hostile:
    def __init__(self, witness):
        self.witness = witness

    def __reduce__(self):
        return Path.touch, (self.witness,)


WRITERS = {
    "pickle": pickle.dump,
    "torch": torch.save,
    "npy": lambda hostile, file: np.save(file, np.array([hostile])),
    "npz": lambda hostile, file: np.savez(file, voice=np.array([hostile])),
}


@pytest.mark.parametrize("form", WRITERS)
def test_no_model_or_voice_file_runs_its_pickle(home, form):
    witness = home / "ran"

    def planted(folder, name):
        path = home / folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            WRITERS[form](Hostile(witness), file)
        return path

    for suffix in ("pt", "npy", "npz", "bin"):
        voice = planted(suffix, f"mine.{suffix}")
        assert the_problem("kokoro", voice.parent, seeded=True).startswith(str(voice))
    with pytest.raises(SetupError, match="is not a Piper voice"):
        open_card(prepare(f"piper:{planted('piper', 'mine.safetensors')}"))
    for number, name in enumerate((STATISTICS_FILE, "asset/Vocos.safetensors")):
        path = planted(str(number), name)
        for other in set(HUB_FILES) - {name}:
            (home / str(number) / other).parent.mkdir(exist_ok=True)
            (home / str(number) / other).symlink_to(checkpoint() / other)
        assert refusal(f"chattts:{home}/{number}").startswith(f"{path} cannot be read")
    assert not witness.exists()
    pickle.loads(pickle.dumps(Hostile(witness)))
    assert witness.exists()
