import base64
import json
import re

import msgspec
import numpy as np
import pytest
import soundfile
import soxr
import torch

from evenvox.engine.errors import SetupError, SpeechError
from evenvox.engine.frontend.catalog import Catalog
from evenvox.engine.models import Source, open_card, prepare
from evenvox.engine.models.chattts import encoder
from evenvox.engine.models.chattts.details import Details
from evenvox.engine.models.chattts.speakers import torch_normal
from evenvox.engine.options import Options
from evenvox.engine.text import Sentence
from support.chattts import checkpoint, oracle
from support.shelves import card_among, the_problem


@pytest.fixture(scope="module", autouse=True)
def _cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EVENVOX_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="module")
def card():
    return open_card(prepare(f"chattts:{checkpoint()}"))


def card_with(folder):
    return open_card(Source("chattts", str(checkpoint()), voices=str(folder)))


def details(card, voice):
    narrator = Catalog([card]).choose(Options(voice=voice))[1]
    (phrase,) = narrator.phrases(Sentence("This sentence is long enough to carry a voice.", (), 0.0))
    return msgspec.msgpack.decode(narrator.details(phrase), type=Details)


def speaker(card, voice):
    return np.frombuffer(details(card, voice).speaker, np.float32)


def upstream_string(seed):
    chat = oracle()
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        return chat.sample_random_speaker()


def upstream_vector(string):
    return torch.nn.functional.normalize(torch.from_numpy(oracle().speaker._decode(string)), dim=0).float().numpy()


def forge_file(vector, model="chat-tts", name=""):
    tensor = {"_type": "torch.Tensor", "data": base64.b64encode(vector.astype("<f4")).decode()}
    token = {"_type": "DcSpkVoiceToken", "data": {"model_id": model, "tokens": [tensor]}}
    meta = {"_type": "DcSpkMeta", "data": {"name": name}}
    return json.dumps({"_type": "DcSpk", "data": {"meta": meta, "token": [token]}}, indent=1)


def sound(seconds, rate=24_000):
    time = np.arange(round(seconds * rate)) / rate
    noise = np.random.default_rng(0).normal(0, 0.02, len(time))
    return (0.3 * np.sin(2 * np.pi * 200 * time * (1 + time)) * np.sin(7 * time) + noise).astype(np.float32)


def record(path, samples, rate=24_000, transcript="Hello there."):
    soundfile.write(path, samples, rate, "FLOAT" if path.suffix == ".wav" else None)
    if transcript is not None:
        path.with_suffix(".txt").write_text(transcript)


@pytest.mark.parametrize("seed", [0, 2222, 2**32 + 5, 2**64 - 1])
def test_normal_numbers_equal_torchs(seed):
    expected = torch.randn(768, generator=torch.Generator().manual_seed(seed))
    np.testing.assert_allclose(torch_normal(seed, 768), expected, atol=2e-6)


@pytest.mark.parametrize("seed", [0, 2, 2222, 987654321])
def test_a_seed_and_its_speaker_string_give_the_packages_vector(card, seed):
    string = upstream_string(seed)
    np.testing.assert_array_equal(speaker(card, string), upstream_vector(string))
    np.testing.assert_allclose(speaker(card, f"seed:{seed}"), upstream_vector(string), atol=1e-4)


def test_the_default_voice_is_listed_first_and_is_a_fixed_seed(card):
    assert list(card.voices) == ["default"]
    assert details(card, None).speaker == details(card, "seed:2222").speaker


def test_a_bad_voice_is_refused_with_its_cause(card):
    encode, string = oracle().speaker._encode, upstream_string(1)
    causes = {
        "seed:": "whole number",
        "seed:-1": "whole number",
        string[:400]: "not a whole speaker string",
        "好" * 900: "not a whole speaker string",
        string + "!": "not a speaker string",
        encode(torch.arange(767.0)): "not a whole speaker string",
        encode(torch.ones(1_000_000)): "not a whole speaker string",
        encode(torch.cat([torch.arange(767.0), torch.tensor([torch.nan])])): "finite",
        str(checkpoint() / "asset/spk_stat.pt"): "not one of default",
    }
    for voice, cause in causes.items():
        with pytest.raises(SpeechError, match=cause) as caught:
            details(card, voice)
        assert (caught.value.code, caught.value.param) == ("unknown_voice", "voice")


def test_values_are_quantised_as_when_the_weights_were_trained():
    """The codes are those of vector-quantize-pytorch 1.14.24 and 1.17.8."""
    codes = encoder._quantize(torch.linspace(-1.5, 1.5, 64).reshape(4, 16).T)
    assert codes.T.tolist() == [
        [550, 550, 550, 575, 575, 580, 580, 580, 580, 580, 580, 605, 605, 610, 610, 610],
        [550, 580, 580, 530, 535, 550, 575, 575, 605, 605, 610, 565, 590, 580, 580, 610],
    ]


def test_a_recording_gives_the_packages_codes_and_prompt(tmp_path, monkeypatch):
    for group in oracle().dvae.vq_layer.quantizer.rvqs:  # the installed library has newer arithmetic
        monkeypatch.setattr(
            group, "forward", lambda x, group=group, **_: (x, encoder._quantize(group.project_in(x[0])).int()[None])
        )
    record(tmp_path / "ann.wav", sound(2), transcript="I have 2 cats. [Ptts] Really!")
    found, chat = details(card_with(tmp_path), "ann"), oracle()
    upstream_codes = chat.speaker.decode_prompt(chat.sample_audio_speaker(sound(2))).T.numpy()
    assert len(np.unique(upstream_codes)) > 20
    np.testing.assert_array_equal(np.frombuffer(found.voice_codes, np.int16).reshape(-1, 4), upstream_codes)
    prompt = chat.speaker.decorate_code_prompts([""], "[speed_5]", "I have two cats. Really.", None)
    assert found.before + found.after == chat.tokenizer.encode(prompt, 4)[0][0, :, 0].tolist()
    assert (found.speaker, found.wants_codes) == (b"", False)


def test_a_recording_is_mixed_down_and_resampled(tmp_path):
    left, right = sound(1.2, 44_100), sound(1.2, 44_100)[::-1]
    record(tmp_path / "stereo.wav", np.stack([left, right], axis=1), 44_100)
    record(tmp_path / "mono.wav", soxr.resample((left + right) / 2, 44_100, 24_000))
    card = card_with(tmp_path)
    assert details(card, "stereo").voice_codes == details(card, "mono").voice_codes


def test_every_kind_of_recording_is_encoded_with_seeded_weights_too(tmp_path):
    for name in ("a.flac", "b.MP3", "c.ogg"):
        record(tmp_path / name, sound(4, 16_000), 16_000)
    card = open_card(prepare("chattts", voices=str(tmp_path), seeded=True))
    assert [len(details(card, name).voice_codes) // 8 for name in "abc"] == [188] * 3


def test_a_recording_is_encoded_again_only_when_its_content_changes(tmp_path, monkeypatch):
    lengths = []
    monkeypatch.setattr(encoder, "encode", lambda samples, _: lengths.append(len(samples)) or np.zeros((50, 4), "i2"))
    for seconds in (1.5, 1.5, 1.75):
        record(tmp_path / "ann.flac", sound(seconds))
        card_with(tmp_path)
    assert lengths == [36_000, 42_000]


def test_files_as_editors_save_them_give_the_same_voices(card, tmp_path):
    string, vector = upstream_string(7), np.linspace(-1, 2, 768)
    texts = {"ann.txt": "Hello there,\nmy friend.", "bob.txt": string, "cy.v2.spkv1.json": forge_file(vector)}
    (tmp_path / "notes.md").write_text("Other files are left alone.")
    (tmp_path / "._bob.txt").write_bytes(b"\x00\x05")
    record(tmp_path / "ann.wav", sound(2))
    cards = []
    for encoding, newline, ending in [("utf-8", "\n", ""), ("utf-8-sig", "\r\n", " \n\n")]:
        for name, text in texts.items():
            (tmp_path / name).write_text(text + ending, encoding, newline=newline)
        cards.append(card_with(tmp_path))
    assert cards[0].voices == cards[1].voices
    assert list(cards[1].voices) == ["default", "ann", "bob", "cy.v2"]
    assert details(cards[1], "bob").speaker == details(card, string).speaker
    np.testing.assert_allclose(speaker(cards[1], "cy.v2"), vector / np.linalg.norm(vector), atol=1e-7)


@pytest.mark.parametrize(
    ("files", "blamed", "cause"),
    [
        ({"a.txt": "Hello."}, "a.txt", "not a speaker string"),
        ({"a.txt": "Hello.".encode("utf-16")}, "a.txt", "save it as UTF-8"),
        ({"a.spkv1.json": "{"}, "a.spkv1.json", "not JSON.*line 1"),
        ({"a.spkv1.json": forge_file(np.ones(192))}, "a.spkv1.json", "not 768 finite numbers"),
        ({"a.spkv1.json": forge_file(np.ones(768)), "a.txt": ""}, "a.spkv1.json", "same name"),
        ({"a.wav": sound(2)}, "a.wav", "no transcript"),
        ({"a.wav": sound(2), "a.txt": " \n"}, "a.txt", "no words"),
        ({"a.wav": sound(2), "a.txt": "Привет."}, "a.txt", "Привет"),
        ({"a.wav": sound(2), "a.txt": "Hello there. " * 60}, "a.txt", "shorter recording"),
        ({"a.wav": "text", "a.txt": "Hello."}, "a.wav", "not WAV"),
        ({"a.wav": sound(0.5), "a.txt": "Hello."}, "a.wav", "too short"),
        ({"a.wav": sound(15.1), "a.txt": "Hello."}, "a.wav", "too long.* 15 seconds"),
        ({"a.wav": 0 * sound(2), "a.txt": "Hello."}, "a.wav", "silent"),
    ],
)
def test_a_bad_file_is_one_line_that_names_it_and_the_cause(tmp_path, files, blamed, cause):
    for name, content in files.items():
        if isinstance(content, np.ndarray):
            record(tmp_path / name, content, transcript=None)
        else:
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    assert re.match(f"{re.escape(str(tmp_path / blamed))}.*{cause}", the_problem(f"chattts:{checkpoint()}", tmp_path))


def forge_folder(folder, names):
    for number, (file, name) in enumerate(names.items()):
        (folder / f"{file}.spkv1.json").write_text(forge_file(np.eye(768)[number], name=name))
    return card_among("chattts", folder, seeded=True)


def test_a_forge_speaker_is_found_by_its_own_name_unless_that_is_taken(tmp_path, caplog):
    names = {"a": "温柔女声", "b": "温柔女声", "c": "d", "d": "d", "e": "default", "f": "seed:1", "g": "好" * 900}
    card = forge_folder(tmp_path, names)
    assert list(card.voices) == ["default", *names, "温柔女声"]
    assert [speaker(card, name).argmax() for name in ("温柔女声", *names)] == [0, *range(7)]
    assert re.findall("voice '(.)' cannot also be called", caplog.text) == list("bcefg")


def test_forge_speakers_for_other_models_are_named_once_and_skipped(tmp_path, caplog):
    (tmp_path / "cosy.spkv1.json").write_text(forge_file(np.ones(192), "cosy-voice"))
    (tmp_path / "mona.spkv1.json").write_text('{"data": {"token": [], "refs": [{}]}}')
    assert list(forge_folder(tmp_path, {"ann": ""}).voices) == ["default", "ann"]
    assert re.findall(r"Skipping .*/(\w+)\.spkv1\.json", caplog.text) == ["cosy", "mona"]


def test_names_are_listed_and_logged_with_escapes_for_what_is_not_text(tmp_path, caplog):
    card = forge_folder(tmp_path, {"a\udcc4": "x\n\x1b[2J\ud800", "b\nINFO": "x\n\x1b[2J\ud800"})
    assert list(card.voices) == ["default", r"a\udcc4", r"b\nINFO", r"x\n\x1b[2J\ud800"]
    assert all(message.isprintable() for message in caplog.messages)


def test_a_missing_voices_folder_is_named(tmp_path):
    with pytest.raises(SetupError, match="absent: No such file"):
        card_with(tmp_path / "absent")
