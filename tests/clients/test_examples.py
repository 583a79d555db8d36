"""Each example, run as a user would. The browser's is with the playground's tests, which have a browser."""

import json
import os
import queue
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files

import pytest
import soundfile

from support.served import PATIENCE_SECONDS, metric, wait_until_idle

ENVIRONMENT = os.environ | {"no_proxy": "127.0.0.1", "CHAT_API_KEY": "sesame"}
ANSWERS = {
    "Hello": ["Hel", "lo the", "re."],
    "Ramble": ["Well, the ferry leaves at dawn. ", "Bring a warm coat. " * 20, "Goodbye. "],
}


class ChatHandler(BaseHTTPRequestHandler):
    """OpenAI's streamed chat. It never finishes rambling, so only the caller can end that answer."""

    timeout = PATIENCE_SECONDS

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request | {"path": self.path, "key": self.headers["Authorization"]})
        question = request["messages"][-1]["content"]
        if question not in ANSWERS:
            self.send_error(429)
            return
        self.send_response(200)
        self.end_headers()
        for delta in [{"role": "assistant", "content": None}, *({"content": token} for token in ANSWERS[question])]:
            self.wfile.write(f"data: {json.dumps({'choices': [{'delta': delta}]})}\n\n".encode())
        if question == "Ramble":
            self.rfile.read()
            self.server.hung_up_on.put(question)
        else:
            self.wfile.write(b"data: [DONE]\n\n")


@pytest.fixture
def model():
    with ThreadingHTTPServer(("127.0.0.1", 0), ChatHandler) as mock:
        mock.requests, mock.hung_up_on = [], queue.Queue()
        threading.Thread(target=mock.serve_forever, args=(0.05,), daemon=True).start()
        yield mock
        mock.shutdown()


@pytest.fixture
def chat(server, model):
    chat_url = f"http://127.0.0.1:{model.server_port}/v1"
    command = [sys.executable, "-m", "evenvox.clients.examples.chat", chat_url, "tiny", "--url", server.url]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, env=ENVIRONMENT, **pipes) as process:
        yield process
        process.kill()


def run(*command, folder):
    return subprocess.check_output(command, cwd=folder, env=ENVIRONMENT, text=True, timeout=2 * PATIENCE_SECONDS)


def test_chat_stops_both_servers_at_a_new_line_and_remembers_only_what_was_said(server, model, chat):
    wait_until_idle(server)
    before = {outcome: metric(server, "utterances_total", outcome=outcome) for outcome in ("cancelled", "finished")}
    chat.stdin.write(b"Ramble\n")
    chat.stdin.flush()
    assert any(chat.stdout.read(24_000))  # spoken while the model is still writing

    audio, errors = chat.communicate(b"Hello\n", PATIENCE_SECONDS)

    assert (chat.returncode, errors) == (0, b"")
    assert any(audio)
    assert model.hung_up_on.get(timeout=PATIENCE_SECONDS) == "Ramble"
    for outcome, count in before.items():
        assert metric(server, "utterances_total", outcome=outcome) == count + 1
    request = model.requests[-1]
    assert (request["path"], request["model"], request["key"]) == ("/v1/chat/completions", "tiny", "Bearer sesame")
    first, said, second = (message["content"] for message in request["messages"])
    assert (first, second) == ("Ramble", "Hello")
    assert said.startswith("Well,")
    assert "Goodbye" not in said


def test_chat_reports_a_refusal_by_the_language_model(chat):
    audio, errors = chat.communicate(b"Too much\n", PATIENCE_SECONDS)
    assert audio == b""
    assert b"429 Too Many Requests" in errors


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not on PATH")
def test_curl_lists_voices_reads_text_and_saves_audio(server, tmp_path):
    output = run("sh", files("evenvox.clients.examples") / "curl.sh", server.url, folder=tmp_path)
    voices, text = map(json.loads, output.splitlines())
    assert voices["voices"]
    assert text == {"sentences": ["It costs four dollars and fifty cents."]}
    assert 0.3 < soundfile.info(tmp_path / "hello.wav").duration < 3
    assert 0.3 < (tmp_path / "hello.pcm").stat().st_size / 48_000 < 3


def test_concurrent_calls_give_each_text_its_own_file(tmp_path):
    texts = ["Please stand clear of the closing doors.", "Yes."]
    run(sys.executable, "-m", "evenvox.engine.examples.concurrent_calls", *texts, folder=tmp_path)
    long, short = (soundfile.info(tmp_path / name).duration for name in ("1.wav", "2.wav"))
    assert long > short > 0.1
