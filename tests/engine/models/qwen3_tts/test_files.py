"""Finding a checkpoint and a user's recordings, and what is said when they are not right."""

import json
import math
import os
import re
import shutil
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file, save_file

from evenvox.engine.errors import SetupError, SpeechError
from evenvox.engine.frontend.catalog import Catalog
from evenvox.engine.models import open_card, prepare
from evenvox.engine.models.qwen3_tts import speaker_encoder
from evenvox.engine.models.qwen3_tts.checkpoint import open_checkpoint
from evenvox.engine.models.qwen3_tts.layout import FILES, PART_FILES, shapes
from evenvox.engine.models.qwen3_tts.published import REPOSITORIES
from evenvox.engine.options import Options
from support.hub import serving
from support.qwen3_tts import checkpoint, seeded_source, source, write_recording
from support.shelves import card_among, the_problem


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EVENVOX_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(checkpoint("base"), tmp_path / "copy")


@pytest.fixture
def voices(tmp_path):
    (folder := tmp_path / "voices").mkdir()
    write_recording(folder / "ada.wav")
    return folder


def test_a_repository_is_fetched_once_then_served_offline_without_torch_or_a_second_copy(tmp_path, voices):
    program = (
        "import sys; from evenvox.engine.models import open_card, prepare\n"
        f"card = open_card(prepare('qwen3-tts:Someone/My-Base', {str(voices)!r}))\n"
        "print(card.id, *card.voices, 'torch' in sys.modules)"
    )
    with serving({name: (checkpoint("base") / name).read_bytes() for name in FILES}) as hub:
        variables = os.environ | {"HF_ENDPOINT": hub.url, "HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "0"}
        assert subprocess.check_output([sys.executable, "-c", program], env=variables) == b"my-base ada True\n"
        hub.requests = 0
        assert subprocess.check_output([sys.executable, "-c", program], env=variables) == b"my-base ada False\n"
        assert hub.requests == 0
    assert sum(path.stat().st_size for path in (tmp_path / "cache").rglob("*") if path.is_file()) < 1000


def test_the_published_checkpoints_are_served_together_under_their_own_ids():
    specs = ["qwen3-tts", *(f"qwen3-tts:{name}" for name in list(REPOSITORIES)[1:])]
    cards = Catalog([open_card(prepare(spec, seeded=True)) for spec in specs]).cards
    assert {name: "instructions" in card.own_options.model_fields for name, card in cards.items()} == {
        "qwen3-tts": True,
        "qwen3-tts-12hz-1.7b-base": False,
        "qwen3-tts-12hz-1.7b-voicedesign": True,
        "qwen3-tts-12hz-0.6b-customvoice": False,
        "qwen3-tts-12hz-0.6b-base": False,
    }
    assert [cards["qwen3-tts"].language_of(voice) for voice in cards["qwen3-tts"].voices][:3] == ["en", "en", "zh"]


@pytest.mark.parametrize(
    ("size", "part", "tensors", "numbers"),
    [  # as others have counted them in the published files
        ("1.7B", "talker", 404, 1_916_676_352),
        ("0.6B", "talker", 402, 905_788_672),
        ("0.6B", "speaker_encoder", 76, 8_854_336),
        ("0.6B", "codec_decoder", 271, 114_323_137),
        ("0.6B", "codec_encoder", 225 - 32, 56_234_304 - 32),  # less each codebook's `initialized`
    ],
)
def test_seeded_weights_have_the_published_size(size, part, tensors, numbers):
    found = shapes(part, open_checkpoint(prepare(f"qwen3-tts:Qwen/Qwen3-TTS-12Hz-{size}-Base", seeded=True)).config)
    assert (len(found), sum(map(math.prod, found.values()))) == (tensors, numbers)


@pytest.mark.parametrize("part", PART_FILES)
def test_seeded_tensors_repeat_and_have_the_shapes_and_types_of_the_makers_files(part):
    real, seeded, again = (
        open_checkpoint(each("base")).tensors(part) for each in (source, seeded_source, seeded_source)
    )
    assert real.keys() == seeded.keys()
    for name, tensor in seeded.items():
        assert (tensor.shape, tensor.dtype) == (real[name].shape, real[name].dtype)
        assert torch.equal(tensor, again[name])


def setting(*path, to, file="config.json"):
    def change(folder):
        within = whole = json.loads((folder / file).read_text())
        for name in path[:-1]:
            within = within[name]
        within[path[-1]] = to
        (folder / file).write_text(json.dumps(whole))

    return change


def extra_tensor(file, name):
    return lambda folder: save_file(load_file(folder / file) | {name: torch.zeros(4)}, folder / file)


def content(file, data):
    return lambda folder: (folder / file).write_bytes(data)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "merges.txt").unlink(), "merges.txt does not exist"),
        (content("config.json", b"{"), "config.json cannot be used"),
        (content("model.safetensors", b"version https://git-lfs"), "model.safetensors cannot be used"),
        (content("merges.txt", b"zq zq\n"), "lacks the piece 'zqzq'"),
        (content("vocab.json", b'{"a": 99999}'), "ids beyond text_vocab_size"),
        (setting("tokenizer_type", to="qwen3_tts_tokenizer_25hz"), "12 Hz .*tokenizer_type"),
        (setting("talker_config", "sliding_window", to=64), "sliding_window"),
        (setting("talker_config", "rope_scaling", to={"rope_type": "yarn"}), "rope_type"),
        (setting("talker_config", "codec_bos_id", to=5000), "beyond vocab_size"),
        (setting("talker_config", "hidden_size", to=128), r"no tensor talker.* of shape \[128, 128\]"),
        (setting("talker_config", "num_hidden_layers", to=1), "would not use: talker.model.layers.1"),
        (setting("tts_model_type", to="voice_design"), "would not use: speaker_encoder"),
        (extra_tensor("model.safetensors", "talker.codec_head.bias"), "would not use: talker.codec_head.bias"),
        (extra_tensor("speech_tokenizer/model.safetensors", "other.weight"), "would not use: other.weight"),
    ],
)
def test_a_checkpoint_that_would_be_misread_is_refused_in_one_line(copy, voices, damage, message):
    damage(copy)
    with pytest.raises(SetupError, match=message) as refused:
        prepare(f"qwen3-tts:{copy}", str(voices))
    assert "\n" not in str(refused.value)


@pytest.mark.parametrize(
    ("name", "seeded", "message"),
    [("./absent", False, "neither a folder nor a repository"), ("Someone/Else", True, "needs the shapes of Someone")],
)
def test_a_name_that_leads_nowhere_is_refused(name, seeded, message):
    with pytest.raises(SetupError, match=message):
        prepare(f"qwen3-tts:{name}", seeded=seeded)


def test_recordings_of_any_format_are_voices_and_other_models_files_are_left_alone(voices):
    write_recording(voices / "default.FLAC", 3, 44_100, channels=2)
    (voices / "default.txt").write_text("\ufeffHello.")
    (voices / "speaker.txt").write_text("蘁淰" * 400)
    (voices / "af_bella.bin").write_bytes(b"")
    assert list(open_card(prepare(f"qwen3-tts:{checkpoint('base')}", str(voices))).voices) == ["default", "ada"]


def test_a_recording_is_encoded_again_only_when_it_or_the_weights_change(copy, voices, monkeypatch):
    lengths, encode = [], speaker_encoder.speaker_vector
    monkeypatch.setattr(
        speaker_encoder, "speaker_vector", lambda *given: lengths.append(len(given[0])) or encode(*given)
    )
    for change in (
        lambda: None,
        lambda: (voices / "ada.wav").rename(voices / "grace.wav"),
        lambda: write_recording(voices / "grace.wav", 1),
        lambda: os.utime(copy / "model.safetensors", (0, 0)),
    ):
        change()
        open_card(prepare(f"qwen3-tts:{copy}", str(voices)))
    assert lengths == [48_000, 24_000, 24_000]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: write_recording(folder / "ada.wav", 31), "ada.wav cannot be used .*1 to 30 seconds"),
        (lambda folder: write_recording(folder / "ada.flac"), "would be voices of the same name"),
        (content("ada.wav", b"RIFF"), "ada.wav cannot be used .*not WAV"),
        (content("ada.txt", b" ... "), "ada.txt cannot be used .*no words"),
        (content("ada.txt", b"7" * 385), "ada.txt cannot be used .*385 tokens"),
        (content("ada.txt", "Hello".encode("utf-16")), "ada.txt cannot be used .*UTF-8"),
    ],
)
def test_a_bad_voice_is_one_line_with_its_name(voices, damage, message):
    damage(voices)
    assert re.search(message, the_problem(f"qwen3-tts:{checkpoint('base')}", voices))


def test_a_base_checkpoint_needs_a_folder_of_voices_which_may_still_be_empty(tmp_path):
    with pytest.raises(SetupError, match="no voices of its own: put a recording in --voices"):
        prepare(f"qwen3-tts:{checkpoint('base')}")
    with pytest.raises(SpeechError, match="has no voice yet"):
        Catalog([card_among(f"qwen3-tts:{checkpoint('base')}", tmp_path)]).choose(Options())


def test_a_checkpoint_that_cannot_clone_says_that_it_leaves_recordings_out(voices, caplog):
    assert "ada" not in card_among(f"qwen3-tts:{checkpoint()}", voices).voices
    assert "ada.wav is not a voice that a served model can use" in caplog.text
