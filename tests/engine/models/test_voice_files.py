"""Finding, converting and caching Piper voices."""

import json
import os
import subprocess
import sys
from pathlib import Path

import huggingface_hub.constants
import numpy as np
import onnx
import pytest
from safetensors.numpy import load_file, save_file

from evenvox.engine.errors import SetupError
from evenvox.engine.frontend.catalog import Catalog
from evenvox.engine.models import open_card, prepare
from evenvox.engine.options import Options
from evenvox.engine.processes.tuning import Tuning
from evenvox.engine.runtime import Runtime
from support.voices import MEDIUM, export_seeded, onnx_path


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EVENVOX_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    return export_seeded(tmp_path_factory.mktemp("voice") / "choir.onnx", width=96, speakers=3)


@pytest.fixture
def voice(exported, tmp_path):
    """Writes the voice with changed settings, and returns its spec."""

    def write(encoding="utf-8", model=None, **changes):
        settings = json.loads(Path(f"{exported}.json").read_text()) | changes
        (tmp_path / "choir.onnx.json").write_text(json.dumps(settings, ensure_ascii=False), encoding)
        (tmp_path / "choir.onnx").write_bytes(exported.read_bytes() if model is None else model)
        return f"piper:{tmp_path / 'choir.onnx'}"

    return write


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file() and path.name != ".lock"]


def test_a_voice_is_converted_once_and_again_when_its_content_changes(voice, cache):
    converted = Path(prepare(voice()).name)
    written = converted.stat().st_ino
    assert Path(prepare(voice()).name).stat().st_ino == written
    assert sorted(files_in(cache)) == [converted.with_suffix(".crc32"), converted]
    assert open_card(prepare(voice("utf-8-sig", inference={"length_scale": 1.5}))).config.length_scale == 1.5


def test_an_interrupted_conversion_leaves_nothing(voice, cache, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        prepare(voice())
    assert files_in(cache) == []


def test_speakers_are_voices_and_the_stem_alone_is_the_default_one(voice):
    catalog = Catalog([open_card(prepare(voice(default_speaker_id=1)))])
    speakers = {name: catalog.choose(Options(voice=name))[1].speaker for name, _ in catalog.voices()}
    assert speakers == {"choir": 1, "choir:reader 0": 0, "choir:reader 1": 1, "choir:reader 2": 2}


def test_a_voice_trained_on_vowel_clusters_gets_them_as_one_phoneme(voice):
    ids = {"_": [0], "^": [1], "$": [2], "h": [3], "a": [4], "ɪ": [5], "aɪ": [6]}
    card = open_card(prepare(voice(phoneme_id_map=ids, vowel_clusters=[["a", "ɪ"]])))
    assert card.tokenizer.tokens("Hi") == [1, 0, 3, 0, 6, 0, 2]


@pytest.mark.parametrize(
    ("changes", "mention"),
    [
        ({"encoding": "utf-16"}, "UTF-8"),
        ({"audio": {}}, "sample_rate"),
        ({"audio": {"sample_rate": 0}}, "sample_rate"),
        ({"phoneme_type": "pinyin"}, "only espeak-based"),
        ({"espeak": {"voice": "xx"}}, "espeak-ng lacks"),
        ({"phoneme_id_map": {}}, "phoneme_id_map"),
        ({"speaker_id_map": {"extra": 3}}, "another voice's"),
        ({"model": b""}, "damaged or is not a Piper voice"),
        ({"model": b"version https://git-lfs.github.com/spec/v1\n"}, "damaged or is not a Piper voice"),
    ],
)
def test_a_bad_voice_is_refused_in_one_line_that_names_the_file(voice, cache, changes, mention):
    with pytest.raises(SetupError, match=rf"^.*choir\.onnx.*{mention}.*\Z"):
        prepare(voice(**changes))
    assert files_in(cache) == []


def test_another_kind_of_model_is_refused(voice, tmp_path):
    weight = onnx.numpy_helper.from_array(np.ones((1, 1, 3), np.float32), "weight")
    graph = onnx.helper.make_graph([onnx.helper.make_node("Conv", ["x", "weight"], ["y"])], "other", [], [], [weight])
    with pytest.raises(SetupError, match="is not a Piper voice"):
        prepare(voice(model=onnx.helper.make_model(graph).SerializeToString()))
    save_file({"weight": np.ones(3)}, tmp_path / "other.safetensors")
    with pytest.raises(SetupError, match="is not a Piper voice"):
        open_card(prepare(f"piper:{tmp_path}/other.safetensors"))


@pytest.mark.parametrize("failing", ["evenvox.engine.models.piper.convert.Piper", "onnx.numpy_helper.to_array"])
def test_a_fault_in_the_code_is_not_blamed_on_the_voice(voice, monkeypatch, failing):
    monkeypatch.setattr(failing, lambda *_: None.renamed)
    with pytest.raises(AttributeError, match="renamed"):
        prepare(voice())


def test_layers_that_do_not_fit_together_are_one_line(voice, exported):
    model = onnx.load(exported)
    bias = next(tensor for tensor in model.graph.initializer if tensor.name == "dec.conv_pre.bias")
    bias.CopyFrom(onnx.numpy_helper.from_array(np.ones(7, np.float32), bias.name))
    with pytest.raises(SetupError, match=r"^cannot convert .*choir\.onnx.*\Z"):
        prepare(voice(model=model.SerializeToString()))


def test_a_voice_whose_weights_are_not_numbers_is_refused(voice, exported, cache):
    model = onnx.load(exported)
    bias = next(tensor for tensor in model.graph.initializer if tensor.name == "dec.conv_pre.bias")
    bias.raw_data = b"\xff" * len(bias.raw_data)
    with pytest.raises(SetupError, match=r"choir\.onnx is damaged.*not finite"):
        prepare(voice(model=model.SerializeToString()))
    assert files_in(cache) == []


def test_a_converted_file_stands_alone_in_the_cache_and_is_named_if_damaged(voice, cache):
    converted = prepare(voice())
    header = open_card(converted).config.to_header()
    halves = {name: tensor.astype(np.float16) for name, tensor in load_file(converted.name).items()}
    copy = cache / f"evenvox-piper-1/hub/{MEDIUM}.safetensors"
    copy.parent.mkdir()
    save_file(halves, copy, header)
    program = "import sys; sys.modules['onnx'] = None; from evenvox.engine.models import *; open_card(prepare('piper'))"
    subprocess.run([sys.executable, "-c", program], env=os.environ | {"HF_HUB_OFFLINE": "1"}, check=True, timeout=120)

    del halves["encoder.phonemes"]
    save_file(halves, copy, header)
    with pytest.raises(SetupError, match=f"{copy} is damaged.*encoder.phonemes"):
        open_card(prepare(f"piper:{copy}")).load(Runtime(Tuning()))
    os.truncate(copy, 100_000)
    with pytest.raises(SetupError, match=f"{copy} is damaged"):
        open_card(prepare(f"piper:{copy}"))


def test_missing_files_and_unknown_names_say_what_to_do(tmp_path):
    (tmp_path / "alone.onnx").touch()
    for name, mention in [
        (tmp_path / "alone.onnx", "needs its .onnx.json beside it"),
        (tmp_path / "absent.safetensors", "does not exist"),
        ("ljspeech", "evenvox voices"),
    ]:
        with pytest.raises(SetupError, match=mention):
            open_card(prepare(f"piper:{name}"))


def test_offline_a_hub_voice_needs_to_have_been_converted(tmp_path, monkeypatch):
    onnx_path(MEDIUM)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    converted = prepare(f"piper:{MEDIUM}")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "empty"))
    assert prepare("piper") == converted
    Path(converted.name).unlink()
    with pytest.raises(SetupError, match="cannot fetch"):
        prepare("piper")
