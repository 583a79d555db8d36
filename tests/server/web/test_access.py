"""Who may use the server. Foreign names appear only in headers and fields; every connection is to our own port."""

import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest
from websockets.exceptions import ConnectionClosedError, InvalidStatus
from websockets.sync.client import connect

from evenvox.clients import Client, EvenvoxError
from evenvox.engine.errors import SetupError
from evenvox.server.web.guard.options import check_exposure, read_access
from evenvox.server.web.guard.porch import MAX_WAITING
from evenvox.server.web.guard.sites import is_allowed_host
from support.guarded import BEARER, KEY, SOCKET_ROUTES, SPEAKING_ROUTES, ask, open_socket
from support.served import PATIENCE_SECONDS, http, metric, wait_until
from support.voices import JOHN, onnx_path

PUBLIC = {"/health", "/v1/models", "/v1/audio/models", "/v1/audio/voices", "/v1/voices", "/v2/voices"}
ELEVENLABS = "/v1/text-to-speech/alloy/stream-input"
FOREIGN = "https://pages.example"
TEXT = {"input": "Hi."}


def handshake_status(server, path, **options):
    try:
        with open_socket(server, path, **options):
            return 101
    except InvalidStatus as refused:
        assert json.loads(refused.response.body)["error"]["code"] == "unauthorized"  # noqa: PT017
        return refused.response.status_code


def test_every_documented_route_but_health_and_the_listings_needs_the_key(guarded):
    with http(guarded) as client:
        paths = client.get("/openapi.json").json()["paths"]
        statuses = {path: client.request(next(iter(paths[path])), path).status_code for path in paths}
        assert statuses == {path: 200 if path in PUBLIC else 401 for path in {*paths, "/metrics", "/v1/tts"}}
        assert [client.get(path).status_code for path in ("/", "/playground/main.js", "/docs")] == [200] * 3
        assert client.get("/playground/%2e%2e/metrics").status_code == 404
        assert client.get("/metrics").headers["www-authenticate"] == "Bearer"


@pytest.mark.parametrize("path", [*SOCKET_ROUTES, "/v1/speak"])
def test_every_socket_needs_the_key(guarded, path):
    assert handshake_status(guarded, path) == 401
    assert handshake_status(guarded, path, additional_headers=BEARER) == 101


@pytest.mark.parametrize(
    ("path", "header"),
    [
        ("/v1/stream", "Authorization: bearer {}"),
        ("/tts/websocket", "X-API-Key: {}"),
        ("/tts/websocket?cartesia_version=2025-04-16&api_key={}", ""),
        ("/tts/websocket?access_token={}", ""),
        ("/v1/speak", "Authorization: Token {}"),
        ("/v1/stream", "xi-api-key: {}"),
        ("/v1/stream?xi-api-key={}", ""),
    ],
)
def test_the_whole_key_and_nothing_else_is_taken_wherever_clients_put_it(guarded, path, header):
    def status(key):
        headers = [header.format(key).split(": ")] if header else []
        return handshake_status(guarded, path.format(key), additional_headers=headers)

    assert [status(key) for key in (KEY, KEY[:-1], f"{KEY}x", KEY.upper(), "")] == [101, 401, 401, 401, 401]


@pytest.mark.parametrize(
    ("path", "name", "prefix"),
    [("/v1/stream", "evenvox", "evenvox-key"), ("/v1/realtime", "realtime", "openai-insecure-api-key")],
)
def test_a_browser_offers_its_key_as_a_subprotocol_which_is_not_echoed(guarded, path, name, prefix):
    with open_socket(guarded, path, subprotocols=[f"{prefix}.open+sesame%2F42%3D%3D", name]) as connection:
        assert connection.subprotocol == name
    assert handshake_status(guarded, path, subprotocols=[name, f"{prefix}.wrong"]) == 401


def test_a_browser_offers_deepgram_its_key_after_the_subprotocol_token(guarded):
    with open_socket(guarded, "/v1/speak", subprotocols=["token", "open+sesame%2F42%3D%3D"]) as connection:
        assert connection.subprotocol == "token"
    assert handshake_status(guarded, "/v1/speak", subprotocols=["token", "wrong"]) == 401


@pytest.mark.parametrize("key", [{"xi_api_key": KEY}, {"xi-api-key": KEY}, {"authorization": f"Bearer {KEY}"}], ids=min)
def test_elevenlabs_sockets_take_the_key_in_their_first_message(guarded, key):
    with open_socket(guarded, f"{ELEVENLABS}?output_format=pcm_8000") as connection:
        for message in ({"text": "[pause:1s]", **key}, {"text": ""}):
            connection.send(json.dumps(message))
        last = json.loads(list(connection)[-1])
    assert guarded.line_of(last["request_id"])["audio_seconds"] == 1


@pytest.mark.parametrize("first", ['{"text": "Hi."}', '{"xi_api_key": "wrong"}', '{"xi_api_key": 1}', "[", b"{}"])
def test_a_first_message_without_the_key_learns_nothing_and_ends_the_socket(guarded, first):
    with open_socket(guarded, ELEVENLABS.replace("alloy", "nobody")) as connection:
        connection.send(first)
        refusal = json.loads(connection.recv(PATIENCE_SECONDS))
        with pytest.raises(ConnectionClosedError, match="1008"):
            connection.recv(PATIENCE_SECONDS)
    assert (refusal["error"], guarded.line_of(refusal["request_id"])["reason"]) == ("unauthorized", "key")


def test_only_a_socket_that_has_sent_its_key_may_send_much(guarded):
    large = json.dumps({"text": "", "unknown": "x" * 2**21})
    with open_socket(guarded, ELEVENLABS) as stranger, pytest.raises(ConnectionClosedError, match="no close frame"):
        stranger.recv(stranger.send(large) or PATIENCE_SECONDS)
    with open_socket(guarded, ELEVENLABS) as connection:
        for message in (json.dumps({"text": " ", "xi_api_key": KEY}), large):
            connection.send(message)
        assert json.loads(list(connection)[-1])["isFinal"]


def test_few_sockets_may_owe_their_key_and_they_keep_out_nobody_who_brings_it(guarded):
    assert handshake_status(guarded, ELEVENLABS, additional_headers={"xi-api-key": "wrong"}) == 401
    with ExitStack() as waiting:
        for _ in range(MAX_WAITING):
            waiting.enter_context(open_socket(guarded, ELEVENLABS))
        assert handshake_status(guarded, ELEVENLABS) == 401
        assert handshake_status(guarded, ELEVENLABS, additional_headers={"xi-api-key": KEY}) == 101
    wait_until(lambda: handshake_status(guarded, ELEVENLABS) == 101)


def test_a_listing_is_public_only_to_read(guarded):
    with http(guarded) as client:
        assert {client.request(method, path).status_code for path in PUBLIC for method in ("POST", "DELETE")} == {401}


def test_our_client_sends_its_key_and_reports_a_wrong_one(guarded):
    with Client(guarded.url, KEY) as client:
        assert client.speak("[pause:1s]").pcm
    with Client(guarded.url, "wrong") as client, pytest.raises(EvenvoxError, match="unauthorized"):
        client.speak("Hi.")


def test_the_key_reaches_no_child_and_no_metric(guarded):
    children = psutil.Process(guarded.pid).children()
    assert children
    assert not any(KEY in str((child.cmdline(), child.environ())) for child in children)
    with http(guarded) as client:
        client.get("/metrics", headers={"X-API-Key": "sesame"})
        metrics = client.get("/metrics", headers=BEARER).text
    assert 'evenvox_refusals_total{reason="key"}' in metrics
    assert "sesame" not in metrics


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ([], "--allow-no-key"),
        (["--api-key=sesame", "--wyoming-port=0"], "--allow-open-wyoming"),
        (["--allow-no-key", "--wyoming-port=0", "--allow-open-wyoming", "--weights=int4"], "unknown model family"),
        (["--api-key=sesame", "--kv-cache=fp8"], "unknown model family"),
    ],
)
def test_an_open_port_needs_its_flag_before_any_model_is_looked_at(options, named):
    """The model cannot be used, so none of these ever listens."""
    command = [sys.executable, "-m", "evenvox.server", "serve", "--host=0.0.0.0", "--device=cpu", "--model=none"]
    variables = os.environ | {"EVENVOX_API_KEY": ""}
    ended = subprocess.run(
        [*command, *options], capture_output=True, text=True, env=variables, timeout=PATIENCE_SECONDS
    )
    (line,) = ended.stderr.splitlines()
    assert ended.returncode == 1
    assert named in line
    assert "sesame" not in line


def test_only_loopback_needs_no_flag():
    for host in ("127.0.0.1", "127.0.0.2", "::1", "localhost"):
        check_exposure(host, without_key=True, wyoming=True)
    for host in ("", "::", "0", "192.0.2.1", "localhost.example"):
        with pytest.raises(SetupError, match="--api-key"):
            check_exposure(host, without_key=True, wyoming=False)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (("", [], []), "--api-key"),
        (("two words", [], []), "--api-key"),
        ((None, ["app.example"], []), "--allow-origin"),
        ((None, ["https://app.example/page"], []), "--allow-origin"),
        ((None, [], ["https://tts.example"]), "--allow-host"),
    ],
)
def test_a_setting_that_could_never_match_is_refused_by_name(arguments, named):
    with pytest.raises(SetupError, match=named):
        read_access(*arguments)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": FOREIGN}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Referer": f"{FOREIGN}/page"}, 403),
        ({"Host": "rebound.example", "Origin": "http://rebound.example", "Sec-Fetch-Site": "same-origin"}, 403),
        ({"Host": "rebound.example", "X-Forwarded-Host": "localhost"}, 403),
        ({"Host": "127.0.0.1.rebound.example"}, 403),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "evenvox:8000"}, 200),
        ({"Host": "host.docker.internal:8000"}, 200),
        ({"Origin": "https://tts.example", "X-Forwarded-Host": "tts.example:443"}, 200),
        ({"Origin": "https://tts.example", "Sec-Fetch-Site": "same-origin"}, 200),
    ],
    ids=str,
)
def test_other_sites_are_refused_but_containers_and_proxies_are_not(client, headers, status):
    response = client.post("/v1/text", json=TEXT, headers=headers)
    assert response.status_code == status
    assert "access-control-allow-origin" not in response.headers


@pytest.mark.parametrize("path", [*SOCKET_ROUTES, "/v1/speak", ELEVENLABS])
def test_a_socket_opens_only_from_the_servers_own_origin(server, path):
    refused = metric(server, "refusals_total", reason="origin")
    assert [handshake_status(server, path, origin=origin) for origin in (FOREIGN, server.url)] == [403, 101]
    assert metric(server, "refusals_total", reason="origin") == refused + 1


def test_a_socket_under_a_rebound_name_is_refused(server):
    port = int(server.url.rpartition(":")[2])
    with socket.create_connection(("127.0.0.1", port)) as ours, pytest.raises(InvalidStatus, match="403"):
        connect("ws://rebound.example/v1/stream", sock=ours, origin="http://rebound.example").__enter__()


def test_a_link_may_lead_to_the_playground_and_a_balancer_may_use_any_name_for_health(client):
    assert client.get("/", headers={"Sec-Fetch-Site": "cross-site", "Referer": FOREIGN}).status_code == 200
    assert client.get("/health", headers={"Host": "balancer.example"}).status_code == 200
    assert "--allow-host" in client.get("/", headers={"Host": "tts.example"}).text


def test_allowed_hosts_match_whole_names_or_subdomains():
    hosts = read_access(None, [], ["TTS.example:443", "*.voices.example"]).hosts
    names = [b"tts.example.:8443", b"a.voices.example", b"xtts.example", b"xvoices.example", b"tts.example.org"]
    assert [is_allowed_host({b"host": name}, hosts) for name in names] == [True, True, False, False, False]


def test_with_a_key_a_proxys_name_needs_no_setting(guarded):
    with http(guarded) as client:
        assert client.post("/v1/text", json=TEXT, headers=BEARER | {"Host": "tts.example"}).status_code == 200


def test_an_allowed_origin_gets_cors_and_still_needs_the_key(guarded):
    page = {"Origin": guarded.origin}
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    with http(guarded) as client:
        answers = [
            client.options("/v1/text", headers=page | asking),
            client.post("/v1/text", json=TEXT, headers=page),
            client.post("/v1/text", json=TEXT, headers=page | BEARER),
            client.post("/v1/text", json=TEXT, headers={"Origin": FOREIGN} | BEARER),
        ]
    assert [answer.status_code for answer in answers] == [200, 401, 200, 403]
    assert [answer.headers.get("access-control-allow-origin") for answer in answers] == [guarded.origin] * 3 + [None]
    assert "X-Sample-Rate" in answers[2].headers["access-control-expose-headers"]


def test_no_field_of_any_route_opens_a_file_or_an_address(guarded, tmp_path):
    """Each name would work if it were followed: a real voice on disk, one in the hub's cache, and our own page."""
    bait = shutil.copy(onnx_path(JOHN).with_suffix(".onnx.json"), tmp_path / "bait.onnx.json").with_suffix("")
    bait.symlink_to(onnx_path(JOHN))
    names = [str(bait), f"piper:{bait}", f"../../../../../..{bait}", bait.as_uri(), JOHN, f"{guarded.origin}/bait"]
    for route in [*SPEAKING_ROUTES, "/v1/text"]:
        fields = ["voice", "model"] + ["language"] * (route not in ("/v1/tts", "/v1/realtime", "/v1/text", "/v1/speak"))
        if "{voice_id}" in route:  # a name with a slash is no route at all
            fields.remove("voice")
        for field in fields:
            for name in names if field != "language" else names[:3]:
                assert ask(guarded, route, "Hi.", **{field: name}).code in (
                    "unknown_voice",
                    "unknown_model",
                    "invalid_request",
                ), (route, field, name)
    markup = f'<audio src="{names[-1]}"/> ![a]({bait}) <lexicon uri="{bait.as_uri()}"/>'
    assert ask(guarded, "/v1/audio/speech", markup).code is None
    with http(guarded) as client:
        assert client.get(f"/playground/{str(bait).replace('/', '%2F')}").status_code == 404
        client.get("/playground/icon.svg")

    opened = guarded.opened.read_text()
    assert "icon.svg" in opened  # so the probe does see what is opened
    assert [word for word in ("bait", JOHN, "socket.connect", "socket.getaddrinfo") if word in opened] == []
