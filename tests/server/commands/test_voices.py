"""`evenvox voices`, and the model that a voice's name finds."""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import huggingface_hub.constants
import numpy as np
import pytest
from typer.testing import CliRunner

from evenvox.engine.errors import SetupError
from evenvox.engine.models import DEFAULT_SPEC, FAMILIES, prepare
from evenvox.engine.models.piper.store import download, fetched_path
from evenvox.server.cli import app
from evenvox.server.commands.directory.finding import model_for
from evenvox.server.commands.serve import _check_upload_folder
from support.voices import HIGH, JOHN, MEDIUM, card_of

CLONER = "qwen3-tts:Qwen/Qwen3-TTS-12Hz-1.7B-Base"


@pytest.fixture(scope="module", autouse=True)
def fetched():
    download("voices.json")
    card_of(MEDIUM)


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Nothing is converted, so only the settings need be real."""
    path = tmp_path_factory.mktemp("voices")
    settings = json.dumps({"espeak": {"voice": "de"}, "audio": {"quality": "low"}})
    (path / "opa.onnx.json").write_text(settings, "utf-8-sig")
    (path / "broken.onnx.json").write_text(settings[:20])
    for name in ("opa.onnx", "broken.onnx", "me.wav", "me.txt", "notes.txt"):
        (path / name).write_text("Hello.")
    for name in ("mine", "af_sky"):
        np.ones((510, 256), np.float32).tofile(path / f"{name}.bin")
    return str(path)


def run(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def rows(*arguments):
    result = run("voices", *arguments)
    assert result.exit_code == 0, result.stderr
    return [line.split() for line in result.stdout.splitlines()]


def test_every_family_is_listed_and_each_line_begins_with_its_model():
    listed = rows()
    assert {row[0].partition(":")[0] for row in listed} == set(FAMILIES)
    assert [f"piper:{MEDIUM}", "English", "(United", "States)", "medium", "installed", "64", "MB"] in listed
    assert ["kokoro", "bf_emma", "English", "(United", "Kingdom)", "grade", "B-"] in [row[:7] for row in listed]


def test_two_letters_are_a_language_and_not_part_of_a_name():
    assert {row[0].partition("_")[0] for row in rows("de")} == {"piper:de", "qwen3-tts"}
    assert rows("de", "piper") == rows("German") == rows("DE-de")


def test_a_region_or_any_part_of_a_name_filters():
    assert {row[0][:11] for row in rows("en_gb")} == {"piper:en_GB", "kokoro"}
    assert [row[0] for row in rows("cori", "high")] == [f"piper:{HIGH}"]
    assert [row[1] for row in rows("af_be")] == ["af_bella"]
    assert "did you mean af_heart" in run("voices", "af_hart").stderr


def test_with_no_network_and_no_catalogue_the_rest_are_still_listed(tmp_path, monkeypatch):
    converted = fetched_path(MEDIUM)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setenv("EVENVOX_CACHE", str(tmp_path))
    fetched_path(MEDIUM).parent.mkdir(parents=True)
    fetched_path(MEDIUM).symlink_to(converted)
    assert [row[0] for row in rows("piper")] == [row[0] for row in rows("installed")] == [f"piper:{MEDIUM}"]
    assert rows("af_heart")
    assert "only the installed ones" in run("voices").stderr


def test_the_folders_voices_are_listed_and_a_bad_file_costs_only_its_own(folder):
    listed = rows("--voices", folder)
    assert [row[:2] for row in listed[-5:]] == [
        [f"piper:{folder}/opa.onnx", "German"], ["kokoro", "af_sky"], ["kokoro", "mine"],
        [CLONER, "me"], ["chattts", "me"],
    ]  # fmt: skip
    assert sum("af_sky" in row for row in listed) == 1
    assert "broken.onnx.json" in run("voices", "--voices", folder).stderr
    assert run("voices", "--voices", f"{folder}/absent").exit_code == 1


def test_listing_does_without_torch(folder):
    command = [sys.executable, "-X", "importtime", "-m", "evenvox.server", "voices", "--voices", folder]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert "huggingface_hub" in imported
    assert "torch" not in imported


def test_a_running_servers_voices_are_listed_by_id_and_filtered_by_language(server):
    assert rows("--url", server.url) == rows("--url", server.url, "en") == [[MEDIUM], [JOHN]]
    assert rows("--url", server.url, "ee") == []


@pytest.mark.parametrize(
    ("voice", "model"),
    [
        (None, DEFAULT_SPEC),
        ("alloy", DEFAULT_SPEC),
        (HIGH, f"piper:{HIGH}"),
        ("en_GB-semaine-medium:spike", "piper:en_GB-semaine-medium"),
        ("af_heart", "kokoro"),
        ("af_bella(2) + mine(1)", "kokoro"),
        ("Ryan", "qwen3-tts"),
        ("seed:7", "chattts"),
        ("opa", "piper:{}/opa.onnx"),
        ("me", CLONER),
    ],
)
def test_a_voice_finds_its_model(folder, voice, model):
    assert model_for(voice, folder) == model.format(folder)


@pytest.mark.parametrize(
    ("voice", "nearest"),
    [("af_hart", "af_heart"), ("af_sky+af_bela", "af_bella"), ("cori", HIGH), ("vivien", "vivian"), ("opaa", "opa")],
)
def test_a_mistyped_voice_gets_the_nearest_names(folder, voice, nearest):
    with pytest.raises(SetupError, match=f"did you mean {nearest}"):
        model_for(voice, folder)


@pytest.mark.parametrize(("file", "cause"), [("lone.onnx", "needs its .onnx.json"), ("lone.bin", "lone.bin")])
def test_a_voice_whose_file_is_bad_is_not_called_mistyped(tmp_path, file, cause):
    (tmp_path / file).write_text("Hello.")
    with pytest.raises(SetupError, match=cause):
        model_for("lone", str(tmp_path))


@pytest.mark.parametrize("name", ["en_GB-cory-high", "en_gb-cori-high"])
def test_a_mistyped_piper_model_gets_the_nearest_names(name):
    with pytest.raises(SetupError, match=f"did you mean {HIGH}"):
        prepare(f"piper:{name}")


def test_a_voice_that_only_cannot_be_fetched_is_not_called_mistyped():
    with pytest.raises(SetupError, match="cannot fetch"):
        prepare("piper:de_DE-thorsten-high")


def test_uploads_without_a_writable_folder_are_refused_with_the_cause(tmp_path, monkeypatch):
    _check_upload_folder(str(tmp_path))
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may write anywhere
    for folder, cause in [(None, "name one"), (f"{tmp_path}/absent", "not a folder"), (str(tmp_path), "read-only")]:
        with pytest.raises(SetupError, match=cause):
            _check_upload_folder(folder)


def test_version_is_the_projects():
    project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"]
    assert run("--version").stdout == f"evenvox {project['version']}\n"
