"""`evenvox serve` as an operator sees it: how it starts, spreads work and ends."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from http.client import HTTPResponse
from pathlib import Path
from types import SimpleNamespace

import httpx
import psutil
import pytest
import torch
from websockets.exceptions import ConnectionClosed, InvalidStatus

from evenvox.bench.load.launch import launch
from evenvox.engine.models import prepare
from support.faults import Faults, children, has_ended, suspended, wait_until_whole
from support.served import (
    ENDLESS_TEXT,
    PATIENCE_SECONDS,
    Socket,
    health,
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


def test_segments_are_shared_among_the_workers(cluster):
    """The shares follow their measured speeds, which a busy machine changes. test_pool.py has the exact rule."""

    def taken():
        return [metric(cluster, "segments_total", worker=worker) for worker in "01"]

    wait_until_idle(cluster)
    before, workers = taken(), children(cluster, "worker")
    with ExitStack() as stack:
        sockets = [stack.enter_context(Socket(cluster)) for _ in range(12)]
        with suspended(workers):  # so that no segment ends before the last is placed
            for each in sockets:
                each.send("start", text="Hi.", end=True)
                each.hear(until="started")
        assert [each.hear().last["reason"] for each in sockets] == ["finished"] * 12
    shares = [now - earlier for now, earlier in zip(taken(), before, strict=True)]
    assert (sum(shares), all(shares)) == (12, True)


def test_front_ends_do_without_torch(cluster):
    """So does the supervisor, even after a model was converted."""
    processes = [psutil.Process(cluster.pid), *psutil.Process(cluster.pid).children()]
    with_torch = [each for each in processes if any("libtorch" in mapped.path for mapped in each.memory_maps())]
    assert with_torch == children(cluster, "worker")


@contextmanager
def started(tmp_path, *arguments, through=(), **popen):
    """A server whose children have just been started, by the command `through`. It needs no network."""
    prepare(f"piper:{MEDIUM}")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command, log = [*through, *EVENVOX, "serve", "--device=cpu", f"--port={port}", *arguments], tmp_path / "log"
    with tempfile.TemporaryDirectory() as scratch, log.open("w") as stderr:
        env = os.environ | {"TMPDIR": scratch, "HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
        with subprocess.Popen(
            command, env=env | Faults(tmp_path).env, **popen or {"stderr": stderr, "process_group": 0}
        ) as process:
            server = SimpleNamespace(url=f"http://127.0.0.1:{port}", process=process, pid=process.pid, log=log)
            server.scratch = Path(scratch)
            try:
                wait_until(lambda: children(server, "front-end"))
                yield server
            finally:
                process.kill()


@contextmanager
def ending_with(status, server):
    """The block must end the server, which must leave no process and no file."""
    descendants = psutil.Process(server.pid).children(recursive=True)
    yield
    assert server.process.wait(PATIENCE_SECONDS) == status
    wait_until(lambda: all(map(has_ended, descendants)))
    assert list(server.scratch.glob("evenvox-*")) == []
    assert "Traceback" not in server.log.read_text()


def test_too_little_gpu_memory_for_the_warm_up_gives_one_line(tmp_path):
    with Faults(tmp_path).ordered("start", "out_of_memory"), started(tmp_path) as server, ending_with(1, server):
        pass
    _starting, line = server.log.read_text().partition("Starting")[2].splitlines()
    assert line.startswith("Error: worker-0 could not start: ")
    assert "ran out of memory; raise --gpu-memory" in line


def test_speech_is_refused_while_warming_up_and_stuck_processes_do_not_outlive_a_killed_server(tmp_path):
    with Faults(tmp_path).ordered("start", "hang"), started(tmp_path) as server:
        assert health(server) == "warming_up"
        refusal = post_speech(server, "Hi.")
        assert (refusal.status_code, refusal.json()["error"]["code"]) == (503, "overloaded")
        assert refusal.headers["retry-after"] == "1"
        with Socket(server) as early:
            assert early.say("Hi.").last["code"] == "overloaded"
        assert metric(server, "refusals_total", reason="warming_up") == 2

        wait_until(children(server, "worker")[0].children)
        with ending_with(-signal.SIGKILL, server):
            children(server, "front-end")[0].suspend()
            server.process.kill()


def test_sigterm_refuses_new_work_and_exits_once_the_running_streams_have_finished(tmp_path):
    with started(tmp_path, "--drain-seconds=600") as server:
        wait_until(lambda: health(server) == "ok")
        with ending_with(0, server), Socket(server) as listener, Socket(server) as idle:
            listener.send("start", text="Yes. ")
            heard = listener.hear(until="started")
            for process in (server.process, *psutil.Process(server.pid).children()):  # as systemd does
                process.terminate()
            wait_until(lambda: health(server) == "draining")
            assert post_speech(server, "Hi.").status_code == 503
            assert idle.say("Hi.").last["code"] == "overloaded"
            assert metric(server, "refusals_total", reason="draining") == 2

            listener.send("text", text="Good night.")
            listener.send("end")
            assert listener.hear(heard=heard).last["reason"] == "finished"
            assert heard.seconds > 1
            with pytest.raises(ConnectionClosed) as closed:
                idle.receive()
            assert closed.value.rcvd.code == 1012


def test_streams_that_outlast_the_drain_end_in_errors(tmp_path):
    with started(tmp_path, "--drain-seconds=0.2", "--no-admission") as server:
        wait_until(lambda: health(server) == "ok")
        with ending_with(0, server), Socket(server) as listener, http(server) as client:
            listener.send("start", text="Yes. ")
            listener.hear(until="started")
            request = {"input": ENDLESS_TEXT, "response_format": "pcm"}
            with client.stream("POST", "/v1/audio/speech", json=request) as reply:
                assert reply.status_code == 200
                os.killpg(server.pid, signal.SIGINT)  # as a terminal sends Ctrl-C
                assert listener.hear().last["code"] == "overloaded"
                with pytest.raises(httpx.TransportError):
                    reply.read()


def test_a_second_signal_cuts_the_drain_short(tmp_path):
    with Faults(tmp_path).ordered("start", "hang"), started(tmp_path, "--drain-seconds=600") as server:
        (front_end,) = children(server, "front-end")
        with ending_with(0, server):
            front_end.suspend()  # so that it never finishes
            server.process.terminate()
            wait_until(lambda: "Draining" in server.log.read_text())
            server.process.terminate()


def test_a_terminal_that_hangs_up_lets_the_running_streams_finish(tmp_path):
    terminal, line = os.openpty()
    on_terminal = {"through": ["setsid", "--ctty"], "stdin": line, "stdout": line, "stderr": line}
    with started(tmp_path, "--drain-seconds=600", **on_terminal) as server:
        os.close(line)
        wait_until(lambda: health(server) == "ok")
        with ending_with(0, server), Socket(server) as listener:
            listener.send("start", text="Yes. ")
            listener.hear(until="started")
            os.close(terminal)
            wait_until(lambda: health(server) == "draining")
            for process in (psutil.Process(server.pid), *children(server, "worker"), *children(server, "front-end")):
                process.send_signal(signal.SIGHUP)  # as its shell or systemd would, after the kernel
            assert post_speech(server, "Hi.").status_code == 503  # its line cannot be logged
            listener.send("text", text="Good night.")
            listener.send("end")
            assert listener.hear().last["reason"] == "finished"


def test_a_temporary_folder_that_is_emptied_and_then_filled_harms_neither_metrics_nor_replacements(tmp_path):
    on_small_disk = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=1m small "$TMPDIR" && exec "$@"', "-"]
    if subprocess.run([*on_small_disk, "true"], env=os.environ | {"TMPDIR": str(tmp_path)}).returncode:
        pytest.skip("cannot mount a tmpfs")
    with started(tmp_path, through=on_small_disk) as server:
        wait_until(lambda: health(server) == "ok")
        disk = Path(f"/proc/{server.pid}/root{server.scratch}")
        subprocess.run(["find", f"{disk}/", "-mindepth", "1", "-delete"], check=True)
        with pytest.raises(OSError, match="No space"):
            (disk / "filler").write_bytes(bytes(2**21))
        for process in children(server, "worker") + children(server, "front-end"):
            process.kill()
        wait_until(lambda: server.log.read_text().count("Replacing") == 2)
        wait_until_whole(server, workers=1, restarts=1)
        assert post_speech(server, "Hi.").status_code == 200
        assert metric(server, "restarts_total") == 2


def test_with_few_descriptors_the_excess_is_refused_and_health_answers(tmp_path):
    few = ["sh", "-c", 'ulimit -n 200 && exec "$@"', "-"]
    with Faults(tmp_path).ordered("start", "hang"), started(tmp_path, through=few) as server, ExitStack() as stack:
        (limit,) = re.findall(r"takes only (\d+) connections: raise `ulimit -Hn` from 200", server.log.read_text())
        for _ in range(int(limit)):
            stack.enter_context(Socket(server))
        address = ("127.0.0.1", httpx.URL(server.url).port)
        with suspended(children(server, "front-end")):  # so that they all come at once
            silent = [stack.enter_context(socket.create_connection(address, PATIENCE_SECONDS)) for _ in range(300)]
        assert health(server) == "warming_up"
        with pytest.raises(InvalidStatus, match="503"), Socket(server):
            pass
        (oldest := HTTPResponse(silent[0])).begin()
        assert (oldest.status, json.loads(oldest.read())["error"]["code"]) == (503, "overloaded")
        assert children(server, "front-end")[0].num_fds() + int(limit) < 200  # room for their files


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
