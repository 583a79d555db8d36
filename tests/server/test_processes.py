"""`evenvox serve` as an operator sees it: how it starts, spreads work and ends."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import httpx
import psutil
import pytest
import torch
from websockets.exceptions import ConnectionClosed

from evenvox.bench.launch import launch
from evenvox.engine.models import prepare
from evenvox.engine.models.piper.store import download
from support.served import (
    ENDLESS_TEXT,
    PATIENCE_SECONDS,
    Socket,
    http,
    metric,
    post_speech,
    sound_alike,
    wait_until,
    wait_until_idle,
)
from support.voices import JOHN, MEDIUM, onnx_path

EVENVOX = [sys.executable, "-m", "evenvox.server"]


def run(*arguments, **env):
    return subprocess.run(
        [*EVENVOX, *map(str, arguments)], capture_output=True, text=True, env=os.environ | env, timeout=PATIENCE_SECONDS
    )


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Two workers behind two front ends, offline, with a local `.onnx`, a converted file and a lexicon."""
    folder = tmp_path_factory.mktemp("my voices")
    shutil.copy(onnx_path(MEDIUM), folder / "mine.onnx")
    shutil.copy(f"{onnx_path(MEDIUM)}.json", folder / "mine.onnx.json")
    shutil.copy(prepare(f"piper:{JOHN}").name, folder / "converted.safetensors")
    (folder / "lexicon.json").write_text(json.dumps({"nginx": "engine x", "SQL": "sequel"}), "utf-8-sig")
    models = [f"--model=piper:{folder / name}" for name in ("mine.onnx", "converted.safetensors")]
    env = {"EVENVOX_LEXICON": f"{folder}/lexicon.json", "EVENVOX_CACHE": f"{folder}/cache", "HF_HUB_OFFLINE": "1"}
    with launch(["--device=cpu", "--workers=2", "--front-ends=2", *models], env) as running:
        yield running


@pytest.mark.parametrize(("local", "published"), [("mine", MEDIUM), ("converted", JOHN)])
def test_a_local_file_is_served_under_its_stem_and_sounds_as_published(cluster, server, local, published):
    ours, theirs = (
        post_speech(cluster, "Yes.", voice=local, seed=1),
        post_speech(server, "Yes.", voice=published, seed=1),
    )
    assert sound_alike(ours.content, theirs.content)


def test_a_requests_lexicon_lies_over_the_servers(cluster):
    with http(cluster) as client:
        for lexicon, expected in [(None, "Use engine x and sequel."), ({"SQL": "squeal"}, "Use engine x and squeal.")]:
            reply = client.post("/v1/text", json={"input": "Use nginx and SQL.", "lexicon": lexicon})
            assert reply.json() == {"sentences": [expected]}


def test_metrics_add_up_over_the_front_ends_whichever_is_asked(cluster):
    before = metric(cluster, "utterances_total", outcome="finished"), metric(cluster, "audio_seconds_total")
    for _ in range(16):  # each is a new connection, which the kernel gives to either front end
        post_speech(cluster, "[pause:1s]")
    for _ in range(4):
        assert metric(cluster, "utterances_total", outcome="finished") == before[0] + 16
        assert metric(cluster, "audio_seconds_total") == pytest.approx(before[1] + 16)


def test_segments_go_to_the_least_loaded_worker_whichever_front_end_has_them(cluster):
    def taken():
        return [metric(cluster, "segments_total", worker=worker) for worker in "01"]

    wait_until_idle(cluster)
    before, workers = taken(), [child for child in psutil.Process(cluster.pid).children() if is_worker(child)]
    with Socket(cluster) as a, Socket(cluster) as b, Socket(cluster) as c, Socket(cluster) as d:
        with suspended(workers):  # so that no segment ends before the last is placed
            for each in (a, b, c, d):
                each.send("start", text="Hi.", end=True)
                each.hear(until="started")
        assert [each.hear().last["reason"] for each in (a, b, c, d)] == ["finished"] * 4
    assert taken() == [count + 2 for count in before]


def test_front_ends_do_without_torch(cluster):
    children = psutil.Process(cluster.pid).children()
    has_torch = [any("libtorch" in mapped.path for mapped in child.memory_maps()) for child in children]
    assert has_torch == [is_worker(child) for child in children]


def is_worker(process):
    return "worker" in process.cmdline()


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


@contextmanager
def suspended(processes):
    for process in processes:
        process.suspend()
    try:
        yield
    finally:
        for process in processes:
            process.resume()


@pytest.fixture
def starting(tmp_path):
    """A server whose children have just been started. Its voice is cached, so it needs no network."""
    prepare(f"piper:{MEDIUM}")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command, log = [*EVENVOX, "serve", "--device=cpu", f"--port={port}"], tmp_path / "log"
    with tempfile.TemporaryDirectory() as scratch, log.open("w") as stderr:
        env = os.environ | {"TMPDIR": scratch, "HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
        with subprocess.Popen(command, env=env, stderr=stderr, start_new_session=True) as process:
            try:
                parent = psutil.Process(process.pid)
                wait_until(lambda: any("front-end" in child.cmdline() for child in parent.children()))
                url, children = f"http://127.0.0.1:{port}", parent.children()
                yield SimpleNamespace(url=url, process=process, children=children, scratch=Path(scratch), log=log)
            finally:
                process.kill()


def health(server):
    with http(server) as client:
        return client.get("/health").status_code


def assert_nothing_is_left(server):
    wait_until(lambda: all(map(has_ended, server.children)))
    assert list(server.scratch.glob("evenvox-*")) == []
    assert "Traceback" not in server.log.read_text()


def test_speech_is_refused_while_warming_up_and_a_workers_death_stops_the_server(starting):
    (worker,) = filter(is_worker, starting.children)
    with suspended([worker]), Socket(starting) as early:
        assert health(starting) == 503
        refusal = post_speech(starting, "Hi.")
        assert (refusal.status_code, refusal.json()["error"]["code"]) == (503, "overloaded")
        assert refusal.headers["retry-after"] == "1"
        assert early.say("Hi.").last["code"] == "overloaded"
    worker.kill()
    assert starting.process.wait(PATIENCE_SECONDS) == 1
    assert "a worker ended unexpectedly with signal 9" in starting.log.read_text()
    assert_nothing_is_left(starting)


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 0), (signal.SIGINT, 0), (signal.SIGKILL, -9)])
def test_a_signal_in_mid_speech_leaves_no_process_or_folder(starting, number, status):
    wait_until(lambda: health(starting) == 200)
    with Socket(starting) as listener, http(starting) as client:
        listener.send("start", text=ENDLESS_TEXT, end=True)
        listener.hear(until="audio")
        with client.stream("POST", "/v1/audio/speech", json={"input": ENDLESS_TEXT, "response_format": "pcm"}) as reply:
            os.killpg(starting.process.pid, number)  # as a terminal sends Ctrl-C
            with pytest.raises(ConnectionClosed):
                listener.hear()
            with pytest.raises(httpx.TransportError):
                reply.read()
    assert starting.process.wait(PATIENCE_SECONDS) == status
    assert_nothing_is_left(starting)


def assert_one_line(result, mention):
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1
    assert line.startswith("Error: ")
    assert mention in line


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_asking_for_cuda_without_it_is_an_error():
    assert_one_line(run("serve", "--device=cuda", "--port=0"), "cannot use cuda")


def test_a_port_that_another_evenvox_holds_is_an_error(server):
    port = server.url.rpartition(":")[2]
    assert_one_line(run("serve", "--device=cpu", f"--port={port}"), f"127.0.0.1:{port}: Address already in use")


@pytest.mark.parametrize(
    ("arguments", "content", "mention"),
    [
        (["--model=piper:{}/absent.onnx"], "", "absent.onnx does not exist"),
        (["--model=piper:{}/file.safetensors"], "not weights", "file.safetensors"),
        ([f"--model=piper:{MEDIUM}"] * 2, "", f"two models are named {MEDIUM}"),
        (["--lexicon={}/file.json"], '{"a": 1}', "must be a UTF-8 JSON object"),
        (["--lexicon={}/file.json"], '{"": "a"}', "lexicon entry has no word"),
        (["--gpu-memory=lots"], "", "22GiB"),
    ],
)
def test_a_bad_setting_gives_one_line(tmp_path, arguments, content, mention):
    prepare(f"piper:{MEDIUM}")
    for name in ("file.safetensors", "file.json"):
        (tmp_path / name).write_text(content)
    assert_one_line(run("serve", "--device=cpu", "--port=0", *(each.format(tmp_path) for each in arguments)), mention)


def test_voices_lists_a_running_servers_voices(server):
    assert run("voices", "--url", server.url).stdout.split() == [MEDIUM, JOHN]


def test_voices_lists_the_specs_that_can_be_fetched():
    download("voices.json")
    specs = [line.split()[0] for line in run("voices", "en_us", HF_HUB_OFFLINE="1", EVENVOX_URL="").stdout.splitlines()]
    assert f"piper:{MEDIUM}" in specs
    assert all(spec.startswith("piper:en_US-") for spec in specs)


def test_voices_without_a_network_gives_one_line(tmp_path):
    assert_one_line(run("voices", HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(tmp_path), EVENVOX_URL=""), "cannot fetch")
