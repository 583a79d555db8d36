import logging
import subprocess
import sys
from copy import deepcopy

import huggingface_hub
import pytest
import soundfile
import torch
from huggingface_hub.errors import LocalEntryNotFoundError
from safetensors.torch import save_file

from evenvox.engine.errors import SetupError, SpeechError
from evenvox.engine.models import open_card, prepare
from evenvox.engine.models.chattts.checkpoint import Folder
from evenvox.engine.models.chattts.layout import shapes
from evenvox.engine.models.chattts.seeded import Seeded
from evenvox.engine.models.chattts.store import HUB_FILES
from evenvox.engine.options import Options
from support.chattts import checkpoint, oracle
from support.shelves import shelf_of

SEEDED = Seeded()
REQUIRED_FILES = [file for file in HUB_FILES if "DVAE" not in file and "spk_stat" not in file]


@pytest.fixture(autouse=True)
def _cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EVENVOX_CACHE", str(tmp_path / "cache"))


def copy_without(folder, *left_out):
    for file in set(HUB_FILES) - set(left_out):
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).symlink_to(checkpoint() / file)
    return folder


def shapes_of(tensors):
    return {name: tuple(tensor.shape) for name, tensor in tensors.items()}


def refusal(spec):
    with pytest.raises(SetupError) as caught:
        prepare(spec)
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("part", ["embed", "decoder", "vocos", "dvae"])
def test_seeded_parts_have_the_published_names_and_shapes_and_repeat(part):
    seeded = SEEDED.tensors(part)
    assert shapes_of(seeded) == shapes_of(Folder(checkpoint()).tensors(part))
    assert all(torch.equal(seeded[name], tensor) for name, tensor in SEEDED.tensors(part).items())


def test_the_seeded_decoder_has_the_published_layout_at_twenty_layers():
    folder = Folder(checkpoint())
    config = folder.gpt_config()
    assert shapes("gpt", config) == shapes_of(folder.tensors("gpt"))
    assert SEEDED.gpt_config()["num_hidden_layers"] == 20
    for name in ("hidden_size", "intermediate_size", "num_attention_heads", "num_key_value_heads", "rms_norm_eps"):
        assert SEEDED.gpt_config()[name] == config[name]


def test_seeded_weights_are_announced_as_noise_and_read_no_folder(caplog):
    assert open_card(prepare("chattts:no-such-folder", seeded=True)).id == "chattts"
    assert "NOISE" in caplog.text


@pytest.mark.parametrize("file", REQUIRED_FILES)
def test_a_missing_or_damaged_file_is_named_with_where_to_get_it(tmp_path, file):
    path = copy_without(tmp_path, file) / file
    assert refusal(f"chattts:{tmp_path}").startswith(f"{path} does not exist: get it from https://huggingface.co/")
    path.parent.mkdir(exist_ok=True)
    with (checkpoint() / file).open("rb") as whole:
        path.write_bytes(whole.read(300))
    assert refusal(f"chattts:{tmp_path}").startswith(f"{path} cannot be read")


def test_a_file_with_other_tensors_is_refused(tmp_path):
    copy_without(tmp_path, "asset/Decoder.safetensors")
    (tmp_path / "asset/Decoder.safetensors").symlink_to(checkpoint() / "asset/DVAE.safetensors")
    assert "no tensor decoder.conv_in.0.weight of shape" in refusal(f"chattts:{tmp_path}")


def test_a_llama_with_layers_that_we_would_not_run_is_refused_by_their_names(tmp_path):
    file, tensors = "asset/gpt/model.safetensors", Folder(checkpoint()).tensors("gpt")
    harmless = ["lm_head.weight", "rotary_emb.inv_freq", "layers.0.self_attn.rotary_emb.inv_freq"]
    tensors |= {name: torch.ones(2) for name in harmless}
    save_file(tensors, copy_without(tmp_path, file) / file)
    prepare(f"chattts:{tmp_path}")
    left = ["layers.0.self_attn.q_norm.weight", "layers.1.self_attn.k_proj.bias", "layers.2.mlp.up_proj.weight"]
    save_file(tensors | {name: torch.ones(2) for name in left}, tmp_path / file)
    assert f"would not use: {', '.join(left)})" in refusal(f"chattts:{tmp_path}")


def test_the_folder_is_the_one_that_holds_asset():
    assert "the folder that holds asset/" in refusal(f"chattts:{checkpoint()}/asset")


def test_statistics_that_hold_more_than_tensors_are_not_unpickled(tmp_path):
    copy_without(tmp_path, "asset/spk_stat.pt")
    torch.save(Options(), tmp_path / "asset/spk_stat.pt")
    assert "spk_stat.pt cannot be read (it is not a saved tensor)" in refusal(f"chattts:{tmp_path}")


def test_statistics_that_are_not_numbers_are_refused(tmp_path):
    copy_without(tmp_path, "asset/spk_stat.pt")
    torch.save(torch.full((2, 768), torch.nan), tmp_path / "asset/spk_stat.pt")
    assert "spk_stat.pt cannot be read (its numbers are not finite" in refusal(f"chattts:{tmp_path}")


def test_another_models_settings_are_refused(tmp_path):
    (copy_without(tmp_path, "asset/gpt/config.json") / "asset/gpt/config.json").write_text('{"n_embd": 768}')
    assert "config.json cannot be read (it has no hidden_size)" in refusal(f"chattts:{tmp_path}")


def test_without_statistics_only_voices_by_seed_are_refused(tmp_path, caplog):
    card = open_card(prepare(f"chattts:{copy_without(tmp_path, 'asset/spk_stat.pt')}"))
    address = "https://huggingface.co/2Noise/ChatTTS/resolve/main/asset/spk_stat.pt"
    assert address in caplog.text
    card.narrator("default", Options())
    with pytest.raises(SpeechError, match=address):
        card.narrator("seed:1", Options())


def test_the_hub_is_asked_once_with_a_licence_notice_and_never_again(tmp_path, monkeypatch, caplog):
    fetched = []

    def snapshot_download(repository, allow_patterns, local_files_only=False):
        if not local_files_only:
            fetched.append((repository, allow_patterns))
            copy_without(tmp_path)
        return str(tmp_path)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", snapshot_download)
    with caplog.at_level(logging.WARNING):
        assert prepare("chattts").name == prepare("chattts").name == str(tmp_path)
    assert fetched == [("2Noise/ChatTTS", HUB_FILES)]
    assert caplog.text.count("CC BY-NC 4.0") == 1


def test_an_unreachable_hub_is_one_line(monkeypatch):
    def snapshot_download(*_, **__):
        raise LocalEntryNotFoundError("no\nnetwork")

    monkeypatch.setattr(huggingface_hub, "snapshot_download", snapshot_download)
    assert refusal("chattts").startswith("cannot fetch 2Noise/ChatTTS")


def test_a_front_end_opens_a_prepared_model_without_torch_or_tokenizers(tmp_path):
    soundfile.write(tmp_path / "ann.wav", torch.linspace(0, 3000, 30_000).sin().numpy() / 2, 24_000)
    (tmp_path / "ann.txt").write_text("Hello there.")
    (source,) = shelf_of(f"chattts:{checkpoint()}", tmp_path).models
    script = (
        "import sys; from evenvox.engine.models import Source, Stamp, open_card; "
        f"print(*open_card({source!r}).voices, bool({{'torch', 'tokenizers'}} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["default", "ann", "False"]


def test_seeded_weights_make_noise_at_a_moderate_level():
    chat = oracle()
    decoder, vocos = deepcopy(chat.decoder), deepcopy(chat.vocos)
    decoder.load_state_dict(SEEDED.tensors("decoder"))
    vocos.load_state_dict(SEEDED.tensors("vocos"))
    waveform = vocos.decode(decoder(torch.randn(1, 768, 20, generator=torch.Generator().manual_seed(0))))
    assert 0.02 < waveform.std() < waveform.abs().max() < 0.6
