"""Replicas on a local Ray. The tests take one cluster through its life, in order."""

import json
import os
import signal
import socket
from contextlib import ExitStack, suppress
from ipaddress import ip_address
from pathlib import Path

import httpx
import psutil
import pytest
import yaml
from websockets.exceptions import ConnectionClosed, ConnectionClosedError, InvalidStatus

from evenvox.engine.errors import SetupError
from support.cluster import START_SECONDS, launch_cluster, wait_for_ray
from support.faults import has_ended
from support.guarded import BEARER, ELEVENLABS_POST, KEY, ask, open_socket
from support.served import ENDLESS_TEXT, Socket, sound_alike, wait_until
from support.voices import JOHN

SECRET = "Rumpelstiltskin"
SPEECH = "/v1/audio/speech"
# Pauses are much audio for little work.
LONG_TEXT, LONG_TEXT_BYTES = 'A. <break time="30s"/> ' * 7, 7 * 30 * 22050 * 4
STALLING = {"input": LONG_TEXT, "response_format": "pcm_f32le", "sample_rate": 22050}
CONFIG = Path(__file__).parents[3] / "deploy/ray.yaml"


class KeyedSocket(Socket):
    def __init__(self, cluster, **options):
        self._opening = open_socket(cluster, "/v1/stream", additional_headers=BEARER, compression=None, **options)

    def begin(self):
        self.send("start", text="Yes.")
        self.send("flush")
        assert self.hear("audio").kinds[-1] == "audio"
        return self

    def listen(self):
        """Begins a stream that goes on at playback speed."""
        self.send("start", text=ENDLESS_TEXT, end=True, max_lead_seconds=0.5)
        assert self.hear("audio").kinds[-1] == "audio"
        return self


@pytest.fixture(scope="module")
def cluster():
    scaling = ["--max-replicas=2", "--target-load=0.5", "--upscale-seconds=2", "--downscale-seconds=3600"]
    options = ["--device=cpu", "--no-admission", "--drain-seconds=1"]
    with launch_cluster(*scaling, *options) as running:
        yield running


def streams(cluster):
    return sum(cluster.metric("active_streams").values())


def ending_of_socket(opened):
    try:
        opened.send("text", text=" No.")
        opened.send("end")
        return opened.hear().last["reason"]
    except ConnectionClosedError as error:
        return error.rcvd.code


def ending_of_reply(reply):
    try:
        return "finished" if len(reply.read()) > LONG_TEXT_BYTES else "cut short unnoticed"
    except httpx.RemoteProtocolError:
        return "broken"


def test_load_adds_a_replica(cluster):
    with ExitStack() as stack:
        sockets = [stack.enter_context(KeyedSocket(cluster, max_queue=None)) for _ in range(8)]
        assert len(cluster.replicas()) == 1
        for each in sockets:
            each.send("start", text=ENDLESS_TEXT, end=True, stream=False)  # these fill a CPU of any speed
        wait_for_ray(lambda: len(cluster.replicas()) == 2)


def test_a_replica_speaks_as_the_plain_server_does(cluster, server):
    with Socket(server) as plain, KeyedSocket(cluster) as replica, cluster.http() as client:
        expected, heard = plain.say("Good morning.", seed=1), replica.say("Good morning.", seed=1)
        fields = {"input": "Good morning.", "seed": 1, "response_format": "pcm", "sample_rate": 22050}
        reply = client.post(SPEECH, json=fields)
    assert heard.last["reason"] == "finished"
    assert sound_alike(heard.pcm, expected.pcm)
    assert sound_alike(reply.content, expected.pcm)
    assert reply.headers["transfer-encoding"] == "chunked"
    wait_until(lambda: f"id={reply.headers['x-request-id']} " in cluster.log.read_text())


def test_the_key_the_origin_and_the_limits_are_checked(cluster):
    with cluster.http() as client:
        assert client.get("/health", headers={"Authorization": ""}).status_code == 200
        assert client.get("/metrics", headers={"Authorization": ""}).status_code == 401
        assert client.post(SPEECH, json={"input": "Hi."}, headers={"Origin": "http://else.test"}).status_code == 403
        assert client.post(SPEECH, json={"input": "a " * 600_000}).status_code == 413
    with pytest.raises(InvalidStatus, match="401"), open_socket(cluster, "/v1/stream"):
        pass


def test_a_socket_may_bring_its_key_late_be_closed_by_its_route_or_be_refused_by_it(cluster):
    with open_socket(cluster, "/v1/text-to-speech/alloy/stream-input") as late:
        for message in ({"text": "Yes.", "xi_api_key": KEY}, {"text": ""}):
            late.send(json.dumps(message))
        first, *_, last = map(json.loads, late)
    assert (bool(first["audio"]), last["isFinal"], late.close_code) == (True, True, 1000)
    with (
        pytest.raises(InvalidStatus, match="404"),
        open_socket(cluster, "/v1/speak?model=nobody", additional_headers=BEARER),
    ):
        pass
    assert ask(cluster, ELEVENLABS_POST, "Yes.").response.content


def test_nothing_listens_beyond_loopback(cluster):
    hosts = set()
    for process in (psutil.Process(cluster.process.pid), *cluster.processes()):
        with suppress(psutil.NoSuchProcess):
            hosts |= {each.laddr.ip for each in process.net_connections() if each.status == psutil.CONN_LISTEN}
            assert not any(part.endswith("dashboard.py") for part in process.cmdline())  # it would probe for a cloud
    assert {ip_address(host.removeprefix("::ffff:")).is_loopback for host in hosts} == {True}


def test_more_than_five_streams_run_at_once_and_disconnects_free_them(cluster):
    with ExitStack() as stack:
        for _ in range(7):
            each = stack.enter_context(KeyedSocket(cluster))
            each.send("start")
            each.hear("started")
        client = stack.enter_context(cluster.http())
        fields = {"input": ENDLESS_TEXT, "max_lead_seconds": 0.5, "response_format": "pcm"}
        stack.enter_context(client.stream("POST", SPEECH, json=fields))
        wait_until(lambda: streams(cluster) == 8)
        each.connection.socket.shutdown(socket.SHUT_RDWR)  # with no close frame
    wait_until(lambda: streams(cluster) == 0)


def test_stalled_readers_stop_their_streams_until_they_read_again(cluster):
    with KeyedSocket(cluster, max_queue=1) as stalled, KeyedSocket(cluster) as reading, cluster.http() as client:
        stalled.send("start", text=LONG_TEXT, end=True, format="pcm_f32le")
        with client.stream("POST", SPEECH, json=STALLING) as reply:
            # By its end, nothing but flow control could have held the other two back.
            assert len(reading.say(2 * LONG_TEXT, speed=2).pcm) > LONG_TEXT_BYTES
            wait_until(lambda: streams(cluster) == 2)
            assert len(reply.read()) > LONG_TEXT_BYTES
        assert len(stalled.hear().pcm) > LONG_TEXT_BYTES
    wait_until(lambda: streams(cluster) == 0)


def test_a_socket_takes_more_than_a_window_of_messages(cluster):
    with KeyedSocket(cluster) as each:
        for _ in range(8):
            each.send("text", text="a" * 500_000)  # ignored, with no utterance open
        assert each.say("Yes.").last["reason"] == "finished"


def test_a_killed_replica_fails_only_its_own_streams_leaves_nothing_and_is_replaced(cluster):
    wait_for_ray(lambda: list(cluster.metric("workers_ready").values()) == [1, 1])
    names = set(cluster.metric("workers_ready"))
    with ExitStack() as stack:

        def on_both_replicas(begin, already=0):
            wait_for_ray(lambda: sum(cluster.metric("active_streams").values()) == already)  # replicas report late
            before, begun = cluster.metric("active_streams"), []
            while not all(count > before[name] for name, count in cluster.metric("active_streams").items()):
                assert len(begun) < 30
                begun.append(begin())
            return begun

        client = stack.enter_context(cluster.http())
        sockets = on_both_replicas(lambda: stack.enter_context(KeyedSocket(cluster)).begin())
        replies = on_both_replicas(
            lambda: stack.enter_context(client.stream("POST", SPEECH, json=STALLING)), len(sockets)
        )
        victim, _ = cluster.replicas()
        orphans = victim.children(recursive=True)
        victim.kill()
        assert set(map(ending_of_reply, replies)) == {"finished", "broken"}
        assert set(map(ending_of_socket, sockets)) == {"finished", 1011}
    wait_until(lambda: all(map(has_ended, orphans)))
    wait_for_ray(lambda: set(cluster.metric("workers_ready")) - names)


def test_neither_the_key_nor_any_text_is_in_rays_logs(cluster):
    with cluster.http() as client:
        assert client.get("/v1/tts", params={"text": SECRET, "api_key": KEY}).status_code == 200
        assert client.post(SPEECH, json={"input": SECRET, "voice": SECRET}).status_code == 404
        last = client.get(f"/{SECRET}").headers["x-request-id"]
    wait_until(lambda: last in cluster.log.read_text())
    files = [cluster.log, *(path for path in cluster.folder.glob("*/session_2*/logs/**/*") if path.is_file())]
    logs = b"".join(path.read_bytes() for path in files)
    assert logs.count(last.encode()) == 2  # Ray's file, and the command's output
    assert not [word for word in (SECRET, "sesame", "ferry") if word.encode() in logs]


def test_a_config_file_retires_the_old_replicas_gently_and_starts_one_that_reads_its_own_settings(cluster, tmp_path):
    config = yaml.safe_load(CONFIG.read_text())
    config["http_options"]["port"] = httpx.URL(cluster.url).port
    config["applications"][0]["args"] |= {"model": f"piper:{JOHN}", "cpus": 1, "drain_seconds": 1}
    (tmp_path / "ray.yaml").write_text(yaml.safe_dump(config))
    old = [process for replica in cluster.replicas() for process in (replica, *replica.children())]
    with KeyedSocket(cluster) as idle:
        cluster.deploy(tmp_path / "ray.yaml")
        with pytest.raises(ConnectionClosed, match="1012"):
            idle.receive(START_SECONDS)
    wait_for_ray(lambda: all(map(has_ended, old)))
    with KeyedSocket(cluster) as new:
        assert new.say("Yes.", voice=JOHN).last["reason"] == "finished"
    assert len(cluster.replicas()) == 1


def test_a_hang_up_drains_and_leaves_nothing(cluster):
    processes = cluster.processes()
    with KeyedSocket(cluster) as idle, KeyedSocket(cluster) as endless:
        endless.listen()
        os.killpg(cluster.process.pid, signal.SIGHUP)  # a terminal's reaches Ray's own processes too
        with pytest.raises(ConnectionClosed, match="1012"):
            idle.receive()
        assert endless.hear().last["code"] == "overloaded"
    assert cluster.process.wait(60) == 0
    assert "on SIGHUP" in cluster.log.read_text()
    wait_until(lambda: all(map(has_ended, processes)) and not list(cluster.folder.glob("evenvox-*")))


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ({"api_key": SECRET}, "set EVENVOX_API_KEY on its nodes"),
        ({"host": "localhost"}, "http_options"),
        ({"wyoming_port": 10200}, "'wyoming_port' is not an argument"),
        ({"workers": 0}, "--workers"),
        ({"cpus": "many"}, "cpus takes a whole number"),
        ({"device": "cuda:1"}, "Ray chooses each replica's GPU"),
        ({"device": "cpu", "min_replicas": 3, "max_replicas": 2}, "less than --min-replicas"),
    ],
)
def test_the_builder_names_a_bad_argument(args, cause):
    from evenvox.server.replicas.builder import build

    with pytest.raises(SetupError, match=cause):
        build(args)
