"""Voices, blends, languages, phrases and files: everything that needs no weights."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import torch

from evenvox.engine.errors import SetupError, SpeechError
from evenvox.engine.frontend.catalog import Catalog
from evenvox.engine.models import open_card, prepare
from evenvox.engine.models.kokoro import store
from evenvox.engine.models.kokoro.layout import MAX_FRAMES, MAX_PHONEMES
from evenvox.engine.models.kokoro.pacing import whole_frames
from evenvox.engine.models.kokoro.phonemes import AMERICAN, BRITISH, LANGUAGES, TOKEN_IDS
from evenvox.engine.models.kokoro.published import LEVELS_DB, REPOSITORY
from evenvox.engine.options import Options
from support.kokoro import card, published, segment, voices_folder
from support.shelves import the_problem

SYMBOLS = {number: symbol for symbol, (number,) in TOKEN_IDS.items()}
LONG = "Once the rain had stopped, the young architect repaired an old telescope, and told us all about it at supper."


def phrases(text, **fields):
    catalog, options = Catalog([card()]), Options(**fields)
    _, narrator, stream = catalog.open(options)
    stream.push(text)
    stream.flush()
    return [phrase for sentence in iter(stream.pop, None) for phrase in narrator.phrases(sentence)]


def spelled(tokens):
    return "".join(SYMBOLS[token] for token in tokens if token)


def style(voice, text="Yes."):
    return np.frombuffer(segment(text, voice).details, np.float32)[:-1]


def table(name):
    return np.fromfile(voices_folder() / f"{name}.bin", "<f4").reshape(MAX_PHONEMES, 256)


def refusal(spec, voices=None):
    with pytest.raises(SetupError) as caught:
        prepare(spec, voices and str(voices))
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_the_vocabulary_is_the_published_one():
    tokenizer = json.loads(Path(huggingface_hub.hf_hub_download(REPOSITORY, "tokenizer.json")).read_bytes())
    assert {number: symbol for symbol, number in tokenizer["model"]["vocab"].items() if number} == SYMBOLS


@pytest.mark.parametrize(
    ("language", "text", "phonemes"),
    [
        (AMERICAN, "Why, a boy found the church!", "wˈI, ɐ bˈY fˈWnd ðə ʧˈɜɹʧ!"),
        (AMERICAN, "little button water", "lˈɪTᵊl bˈʌtᵊn wˈɔTəɹ"),
        (BRITISH, "Go there, James.", "ɡˌQ ðˈɛː, ʤˈAmz."),
        (LANGUAGES["e"], "mucho", "mˈuʧo"),
        (LANGUAGES["f"], "bon", "bˈɔ̃"),
    ],
)
def test_phonemes_are_spelled_as_in_training(language, text, phonemes):
    assert language.phonemes(text) == phonemes


def test_every_listed_voice_speaks_and_the_default_is_first():
    assert card().voices[0] == "af_heart"
    assert set(card().voices) == set(LEVELS_DB) == set(card(seeded=True).voices)
    assert all(len(phrases("12", voice=voice)[0].tokens) > 4 for voice in card().voices)


def test_numbers_are_read_in_the_voices_language_unless_another_is_asked_for():
    assert spelled(phrases("2", voice="ef_dora")[0].tokens) == "dˈos"
    assert spelled(phrases("2", voice="ef_dora", language="en")[0].tokens) == "tˈu"
    assert spelled(phrases("2", voice="bf_emma", language="en")[0].tokens) == "tˈuː"
    assert spelled(phrases("2", voice="bf_emma", language="en-AU")[0].tokens) == "tˈuː"
    assert spelled(phrases("2", voice="af_sky", language="EN_gb")[0].tokens) == "tˈuː"


def test_the_row_of_a_voice_is_the_number_of_phonemes_less_one():
    assert np.array_equal(style("af_sky"), table("af_sky")[len("jˈɛs.") - 1])


@pytest.mark.parametrize(
    ("blend", "share"),
    [
        ("af_bella+af_sky", 1 / 2),
        ("af_bella(2)+af_sky(1)", 2 / 3),
        (" af_bella ( .5 ) + af_sky(1.5)", 1 / 4),
        ("af_bella(3)", 1),
    ],
)
def test_a_blend_is_the_weighted_mean(blend, share):
    assert card().has_voice(blend)
    assert np.allclose(style(blend), share * style("af_bella") + (1 - share) * style("af_sky"), atol=1e-6)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"voice": "af_nobody"}, "put af_nobody.bin in a folder and start with --voices"),
        ({"voice": "af_sky+"}, "is not a blend"),
        ({"voice": "af_sky,af_bella"}, "is not a blend"),
        ({"voice": "af_sky:2+af_bella:1"}, "is not a blend"),
        ({"voice": "af_sky(-1)+af_bella"}, "is not a blend"),
        ({"voice": "af_sky(nan)"}, "is not a blend"),
        ({"voice": "af_sky(0)"}, "at least one weight above 0"),
        ({"voice": "nobody"}, "is not one of af_heart"),
        ({"language": "de"}, "language must be one of en-us, en-gb, es"),
        ({"temperature": 0.5}, "temperature is an option of chattts and qwen3-tts, not of kokoro"),
    ],
)
def test_what_cannot_be_spoken_well_is_refused_by_name(fields, message):
    with pytest.raises(SpeechError) as caught:
        phrases("Hello.", **fields)
    assert message in caught.value.message


def test_only_a_listeners_first_long_sentence_is_cut_at_its_first_clause():
    first, rest, second = phrases(f"{LONG} {LONG}")
    assert spelled(first.tokens) == "wˈʌns ðə ɹˈAn hæd stˈɑpt,"
    assert f"{spelled(first.tokens)} {spelled(rest.tokens)}" == spelled(second.tokens)
    assert len(phrases(LONG, stream=False)) == len(phrases("After lunch today, we all went home together.")) == 1


@pytest.mark.parametrize(("speed", "most"), [(1.0, MAX_PHONEMES), (0.5, 255), (0.25, 255)])
def test_text_past_the_limit_at_the_models_own_speed_is_split_and_keeps_every_word(speed, most):
    text = " ".join(["777777777"] * 20)
    parts = phrases(text, normalize=False, timestamps=True, speed=speed)
    assert most / 2 < max(len(part.tokens) - 2 for part in parts) <= most
    assert " ".join(spelled(part.tokens) for part in parts) == AMERICAN.phonemes(text)
    assert [word.text for part in parts for word in part.words] == text.split()


def test_words_point_at_their_own_tokens_on_both_sides_of_a_cut():
    words = {
        w.text: spelled(part.tokens[w.start : w.end]) for part in phrases(LONG, timestamps=True) for w in part.words
    }
    assert [words[text] for text in ("stopped,", "young", "supper.")] == ["stˈɑpt", "jˈʌŋ", "sˈʌpəɹ"]


@pytest.mark.parametrize("speed", [0.5, 0.9, 1.1, 1.25])
def test_speed_is_exact_and_drops_no_token(speed):
    predicted = np.float32([15, *[1, 2.2, 0.3, 3, 1, 4.6] * 9, 13, 7, 1])
    normal, changed = whole_frames(predicted, 1), whole_frames(predicted, speed)
    assert changed[1:-2].sum() == pytest.approx(normal[1:-2].sum() / speed, abs=2)
    assert changed[[0, -2, -1]].tolist() == [15, 7, 1]
    assert changed[1:-3].min() >= 1


def test_speech_too_slow_for_the_buffers_is_quickened_to_fit():
    assert MAX_FRAMES - 3 <= whole_frames(np.full(512, 50, np.float32), 0.25).sum() <= MAX_FRAMES


def test_own_voices_load_singly_or_from_a_pack_among_other_files(tmp_path):
    table("af_sky").tofile(tmp_path / "my voice (2).BIN")
    torch.save(torch.from_numpy(table("af_sky"))[:, None], tmp_path / "bf_mine.pt")
    np.save(tmp_path / "double.npy", table("af_sky").astype(np.float64))
    with (tmp_path / "voices-v1.0.bin").open("wb") as pack:
        np.savez(pack, af_packed=table("af_sky")[:, None], bf_mine=table("bf_emma")[:, None])
    (tmp_path / "._bf_mine.pt").write_bytes(b"left by macOS")
    (tmp_path / "notes.txt").write_text("for another model")
    own = open_card(prepare("kokoro", str(tmp_path), seeded=True))
    (phrase,) = phrases("Yes.")
    for name in ("my voice (2)", "bf_mine", "double", "af_packed"):
        details = own.narrator(name, Options()).details(phrase)
        assert np.array_equal(np.frombuffer(details, np.float32)[:-1], style("af_sky"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.bin", b""),
        ("a.bin", b"<html>"),
        ("a.pt", b"version https://git-lfs"),
        ("a.bin", b"\xff" * 510 * 1024),
        ("a.npy", b""),
    ],
    ids=["empty", "web page", "pointer", "not finite", "empty array"],
)
def test_a_bad_voice_file_is_one_line_with_its_name(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    assert the_problem("kokoro", tmp_path, seeded=True).startswith(str(tmp_path / name))


def test_a_local_copy_brings_its_voices_or_says_where_to_put_them(tmp_path):
    assert "neither an .onnx file nor a folder" in refusal(f"kokoro:{tmp_path}")
    (tmp_path / "onnx").mkdir()
    (tmp_path / "onnx" / "model.onnx").symlink_to(published().name)
    assert "put af_heart.bin in a folder" in refusal(f"kokoro:{tmp_path}")
    (tmp_path / "voices").mkdir()
    shutil.copy(voices_folder() / "bm_george.bin", tmp_path / "voices")
    assert open_card(prepare(f"kokoro:{tmp_path}")).voices == ["bm_george"]


@pytest.mark.parametrize("content", [b"", b"not a model"])
def test_another_file_is_not_taken_for_the_model(content, tmp_path):
    (tmp_path / "other.onnx").write_bytes(content)
    assert "is not Kokoro-82M" in refusal(f"kokoro:{tmp_path / 'other.onnx'}", voices_folder())


def fake_hub(folder, monkeypatch, has_voices=True, error=None):
    """Returns a list that gains an entry at each use of the network."""
    model, fetches = published().name, []

    def snapshot_download(repository, allow_patterns, local_files_only=False):
        if not local_files_only:
            fetches.append(repository)
            for file in allow_patterns if has_voices else [store.MODEL_FILE]:
                (folder / file).parent.mkdir(exist_ok=True)
                (folder / file).symlink_to(model if file == store.MODEL_FILE else voices_folder() / Path(file).name)
        if error and not all((folder / file).exists() for file in allow_patterns):
            raise error  # offline too, for files that the hub has listed
        return str(folder)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", snapshot_download)
    return fetches


def test_the_hub_is_asked_once_for_the_model_and_its_voices(tmp_path, monkeypatch):
    fetches = fake_hub(tmp_path, monkeypatch)
    assert prepare("kokoro") == prepare("kokoro")
    assert set(open_card(prepare("kokoro")).voices) == set(LEVELS_DB)
    assert fetches == [REPOSITORY]


@pytest.mark.parametrize("error", [None, OSError("403")], ids=["unlisted", "refused"])
def test_a_hub_without_voices_names_another_source_which_then_needs_no_network(error, tmp_path, monkeypatch, caplog):
    fetches = fake_hub(tmp_path, monkeypatch, has_voices=False, error=error)
    assert "npm package kokoro-js" in refusal("kokoro")
    assert "54 of Kokoro's 54 voices could not be fetched" in caplog.text
    assert set(open_card(prepare("kokoro", str(voices_folder()))).voices) == set(LEVELS_DB)
    assert fetches == [REPOSITORY]


def test_an_unreachable_hub_is_one_line(monkeypatch):
    def snapshot_download(*_, **__):
        raise OSError("no\nnetwork")

    monkeypatch.setattr(huggingface_hub, "snapshot_download", snapshot_download)
    assert refusal("kokoro").startswith(f"cannot fetch {REPOSITORY}")


def test_a_front_end_opens_a_prepared_model_without_torch():
    program = (
        "import sys; from evenvox.engine.models import Source, open_card; "
        f"open_card({published()!r}); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_a_voices_folder_may_have_no_voice_yet(tmp_path):
    model = tmp_path / "model.onnx"
    model.symlink_to(published().name)
    catalog = Catalog([empty := open_card(replace(published(), name=str(model), voices=str(tmp_path), files=None))])
    catalog.warm_up(empty)
    with pytest.raises(SpeechError, match="no voice yet"):
        catalog.choose(Options())
