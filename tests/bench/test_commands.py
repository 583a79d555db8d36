"""The commands, against the real server."""

import asyncio
import json
import re
import subprocess
import sys

import httpx
import pytest
from typer.testing import CliRunner

from evenvox.bench.cli import app
from evenvox.bench.errors import BenchError
from evenvox.bench.load.apis import Api
from evenvox.bench.load.caller import Caller
from evenvox.bench.load.inputs import Input, Script
from evenvox.bench.load.launch import launch
from evenvox.bench.load.target import Target
from evenvox.bench.load.trace import FINISHED
from evenvox.bench.matrix.epub import epub_of
from evenvox.server.commands.say.source import read_books
from support.voices import JOHN, MEDIUM


def bench(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


def output_and_modules(*arguments):
    code = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import evenvox.server.__main__"
    run = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=True)
    output, _, modules = run.stdout.rstrip().rpartition("\n")
    return output, set(modules.split())


def test_the_servers_command_lists_the_benchmarks_without_importing_them():
    output, modules = output_and_modules("--help")
    assert f"bench   {app.info.help}" in output
    assert "evenvox.server.cli" in modules
    assert "evenvox.bench" not in modules


def test_a_benchmarks_help_loads_nothing_heavy():
    output, modules = output_and_modules("bench", "burst", "--help")
    assert output.startswith("Usage: evenvox bench burst [OPTIONS]")
    assert not {"asyncio", "httpx", "matplotlib", "numpy", "torch"} & modules


def test_a_run_gives_a_table_json_and_a_chart(server, tmp_path):
    report, chart, redrawn = (tmp_path / name for name in ("burst.json", "burst.png", "again.svg"))
    run = bench("burst", "-n", "1,2", "--url", server.url, "--json", report, "--chart", chart)
    assert run.exit_code == 0, run.output
    assert "p50 / p95 / p99" in run.stdout
    assert "…" not in run.stdout
    results = json.loads(report.read_text())["results"]
    assert [(result["level"], result["finished"], result["errors"]) for result in results] == [(1, 1, {}), (2, 2, {})]
    for result in results:
        assert result["server"]["compilations"] == 0
        assert result["server"]["batching"]["jobs_per_batch"] >= 1
        assert all(0 < stage["fill"] <= 1 for stage in result["server"]["stages"].values())
    assert chart.read_bytes().startswith(b"\x89PNG")
    assert bench("chart", report, "-o", redrawn).exit_code == 0
    assert "<svg" in redrawn.read_text()


def test_every_interface_counts_the_same_seconds_of_audio(server):
    async def audio_seconds(api):
        caller = Caller(Target(server.url, api, {"seed": 1} if api.carries("seed") else {}))
        trace = await caller.speak(["Come ", "in."])
        caller.close()
        assert trace.outcome == FINISHED, (api, caller.error_message)
        return trace.audio_seconds

    native = asyncio.run(audio_seconds(Api.WEBSOCKET))
    for api in set(Api) - {Api.WYOMING, Api.IN_PROCESS}:
        slack = 0.15 if api.is_compressed else 0.01 if api.carries("seed") else native / 2
        assert asyncio.run(audio_seconds(api)) == pytest.approx(native, abs=slack), api


def test_a_mix_reports_each_model_with_its_own_count_and_stages(server, tmp_path):
    report = tmp_path / "mix.json"
    mix = ["--mix", f"{MEDIUM}=2", "--mix", f'{JOHN}=1,{{"speed": 2}}']
    short = ["--input", "word", "--seconds", 0.1, "--ramp-seconds", 0, "--min-requests", 1]
    run = bench("listeners", "--url", server.url, *mix, *short, "--json", report)
    assert run.exit_code == 0, run.output
    results = json.loads(report.read_text())["results"]
    assert [(result["model"], result["level"]) for result in results] == [(MEDIUM, 2), (JOHN, 1)]
    for result in results:
        assert result["finished"] == result["requests"] >= result["level"]
        assert {stage.split("/")[0] for stage in result["server"]["stages"]} == {result["model"]}


def test_the_matrix_compares_each_interface_with_the_native_socket(server, tmp_path):
    report = tmp_path / "matrix.json"
    chosen = ["--models", "all", "--interfaces", "realtime", "--inputs", "word"]
    run = bench("matrix", "--url", server.url, *chosen, "-n", 1, "--seconds", 0.1, "--json", report)
    assert run.exit_code == 0, run.output
    native, realtime = json.loads(report.read_text())
    assert (native["interface"], native["voices"], native["added_ms"]) == ("websocket", "mixed", None)
    assert abs(realtime["added_ms"]) > 0
    assert "resampled to 24,000 Hz" in realtime["notes"]
    assert "Most added to first audio" in run.stdout


def test_a_failing_cell_loses_no_other_and_a_book_has_its_time_and_memory(server, tmp_path):
    report = tmp_path / "matrix.json"
    chosen = ["--models", MEDIUM, "--interfaces", "wyoming,say-url", "--inputs", "book", "--book-words", 10]
    not_wyoming = ["--wyoming-port", server.url.rpartition(":")[2]]
    run = bench("matrix", "--url", server.url, *chosen, *not_wyoming, "-n", 1, "--seconds", 0.1, "--json", report)
    assert run.exit_code == 1
    failed, said = json.loads(report.read_text())
    assert "trial request by wyoming failed" in failed["error"]
    assert said["error"] is None
    assert said["seconds"] * said["times_real_time"] > 2
    assert said["peak_memory_mib"] > 10


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["matrix", "--models", "nobody"], MEDIUM),
        (["matrix", "--interfaces", "say"], "--local"),
        (["matrix", "--inputs", "book", "--voices", "mixed"], "one voice"),
        (["listeners", "--mix", MEDIUM], "kokoro=512"),
    ],
)
def test_a_wrong_choice_says_what_is_allowed(server, arguments, hint):
    run = bench(*arguments, "--url", server.url)
    assert (run.exit_code, run.stdout) == (1, "")
    assert hint in run.stderr


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["--voice", "nobody"], "unknown_voice"),
        (["--voice", "nobody", "--api", "openai"], "unknown_voice"),
        (["-n", "1,many"], "--levels"),
        (["-n", "0"], "--levels"),
        (["--options", "[1]"], "JSON object"),
        (["--options", '{"format": "wav"}'], "--api"),
        (["--api", "realtime", "--options", '{"seed": 1}'], "cannot carry seed"),
        (["--api", "wyoming"], "--wyoming-port"),
        (["--url", "127.0.0.1"], "http://HOST:PORT"),
    ],
)
def test_a_mistake_is_one_message_and_no_table(server, arguments, hint):
    run = bench("saturate", "--url", server.url, *arguments)
    assert (run.exit_code, run.stdout) == (1, "")
    assert hint in run.stderr


def test_a_server_that_cannot_start_is_reported_with_its_log():
    with pytest.raises(BenchError, match=r"(?s)exited with status.*no-such-option"), launch(["--no-such-option"]):
        pass


def test_the_tagged_texts_are_read_without_a_tag_spoken_and_the_epub_holds_the_book(server, tmp_path):
    for kind in (Input.SSML, Input.DIALOGUE, Input.STRETCHED, Input.FOREIGN, Input.PLAY):
        for number in range(4):
            text = Script(kind, book_words=60, voices=(MEDIUM, JOHN)).text(number)
            reply = httpx.post(f"{server.url}/v1/text", json={"input": text})
            assert re.fullmatch(r"[^<>\[\]=\d]{40,}", " ".join(reply.json()["sentences"])), text
    book = Script(Input.EPUB, book_words=6000).text(0)
    (tmp_path / "book.epub").write_bytes(epub_of(book))
    (read,) = read_books(None, [tmp_path / "book.epub"], "UTF-8", normalize=True)
    assert len(read.chapters) == book.count("Chapter ") > 1
    assert read.chars == pytest.approx(len(book), rel=0.01)


def test_a_start_is_timed_with_the_servers_own_options(tmp_path):
    run = bench("ready", "--starts", 1, "--device", "cpu", "--json", tmp_path / "ready.json")
    assert run.exit_code == 0, run.output
    (row,) = json.loads((tmp_path / "ready.json").read_text())
    assert float(row["ready"]) > float(row["of it, warm-up"]) > 0
    assert "unknown device" in bench("ready", "--device", "abacus").stderr
