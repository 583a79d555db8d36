"""The commands, against the real server."""

import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from evenvox.bench.cli import app
from evenvox.bench.errors import BenchError
from evenvox.bench.launch import launch


def bench(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


def test_help_loads_nothing_heavy():
    code = "import sys, evenvox.bench.cli; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"asyncio", "httpx", "matplotlib", "numpy", "torch"} & set(modules)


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


def test_both_apis_count_the_same_seconds_of_audio(server, tmp_path):
    def audio_seconds(api):
        report = tmp_path / f"{api}.json"
        run = bench("burst", "-n", 1, "--url", server.url, "--api", api, "--options", '{"seed": 1}', "--json", report)
        assert run.exit_code == 0, run.output
        return json.loads(report.read_text())["results"][0]["audio_seconds"]

    assert audio_seconds("openai") == pytest.approx(audio_seconds("websocket"), abs=0.01)


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["--voice", "nobody"], "unknown_voice"),
        (["--voice", "nobody", "--api", "openai"], "unknown_voice"),
        (["-n", "1,many"], "--levels"),
        (["-n", "0"], "--levels"),
        (["--options", "[1]"], "JSON object"),
        (["--options", '{"format": "wav"}'], "PCM"),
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
