"""`qwen-tts` as an oracle, on small checkpoints in the published layout with every tensor randomised.

It runs in a process of its own. The checkpoints and its answers are kept beside its packages, so a second run is quick.
"""

import atexit
import hashlib
import inspect
import io
import json
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import textwrap
from functools import cache
from pathlib import Path

import msgspec
import numpy as np
import soundfile
from filelock import FileLock

from evenvox.clients.files.atomic import written_atomically
from evenvox.engine.models import Source
from evenvox.engine.models.qwen3_tts.details import Details
from evenvox.engine.text import Sentence

KINDS = ("base", "custom_voice", "voice_design")
CODEBOOK = 128
"""Every id differs from the published one, so code that does not read them from the config fails."""
PIECES = 1000

_ROOT = Path(__file__).parents[2]
_PROCESS = Path(__file__).with_name("qwen3_tts_oracle.py")

_LANGUAGES = "english german spanish chinese japanese french korean russian italian portuguese"
_SPEAKERS = "serena vivian uncle_fu ryan aiden ono_anna sohee eric dylan"
_DIALECTS = {"eric": "sichuan_dialect", "dylan": "beijing_dialect"}

CODEC_CONFIG = {
    "decoder_config": {
        "codebook_size": CODEBOOK, "codebook_dim": 32, "latent_dim": 64, "hidden_size": 32, "intermediate_size": 48,
        "num_hidden_layers": 2, "num_attention_heads": 4, "num_key_value_heads": 4, "head_dim": 16,
        "sliding_window": 12, "decoder_dim": 256,
    },
    "encoder_config": {
        "codebook_size": CODEBOOK, "codebook_dim": 16, "vector_quantization_hidden_dimension": 16, "hidden_size": 32,
        "num_filters": 4, "intermediate_size": 48, "num_hidden_layers": 2, "num_attention_heads": 2,
        "num_key_value_heads": 2, "head_dim": 16, "upsample_groups": 32, "num_quantizers": 18, "sliding_window": 20,
    },
}  # fmt: skip


def _config(kind, projected):
    width, presets = 64, _SPEAKERS.split() if kind == "custom_voice" else []
    layers = {
        "num_hidden_layers": 2, "num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 32,
        "intermediate_size": 128, "rms_norm_eps": 1e-6, "rope_theta": 1_000_000, "num_code_groups": 16,
        "hidden_act": "silu", "attention_bias": False, "max_position_embeddings": 32_768,
        "sliding_window": None, "use_sliding_window": False, "rope_scaling": None, "attention_dropout": 0,
    }  # fmt: skip
    # As published, it has transformers' sampling defaults, which must not be taken for the predictor's.
    predictor = {
        "hidden_size": 32 if projected else width,
        "vocab_size": CODEBOOK,
        "do_sample": False,
        "max_length": 20,
    }
    marks = ("pad", "bos", "eos_token", "think", "nothink", "think_bos", "think_eos")
    languages = [*_LANGUAGES.split(), *(_DIALECTS.values() if presets else ())]
    speaker_encoder = {
        "enc_dim": width, "enc_channels": [32, 32, 32, 32, 96], "enc_attention_channels": 16, "enc_se_channels": 16,
        "sample_rate": 24_000,
    }  # fmt: skip
    return {
        "model_type": "qwen3_tts",
        "tokenizer_type": "qwen3_tts_tokenizer_12hz",
        "tts_model_type": kind,
        "transformers_version": "4.57.3",
        "tts_model_size": "1b7" if projected else "0b6",
        **{
            f"{name}_token_id": token
            for token, name in enumerate(("im_start", "im_end", "tts_pad", "tts_bos", "tts_eos"), PIECES + 1)
        },
        **({"speaker_encoder_config": speaker_encoder} if kind == "base" else {}),
        "talker_config": {
            **layers,
            "hidden_size": width,
            "vocab_size": CODEBOOK + 1024,
            "text_hidden_size": 48,
            "text_vocab_size": PIECES + 24,
            "rope_scaling": {
                "interleaved": True,
                "mrope_section": [6, 5, 5],
                "rope_type": "default",
                "type": "default",
            },
            "code_predictor_config": layers | predictor,
            **{f"codec_{name}_id": token for token, name in enumerate(marks, CODEBOOK + 100)},
            "codec_language_id": {name: token for token, name in enumerate(languages, CODEBOOK + 2)},
            "spk_id": {name: token for token, name in enumerate(presets, CODEBOOK + 900)},
            "spk_is_dialect": {name: _DIALECTS.get(name, False) for name in presets},
        },
    }


@cache
def checkpoint(kind="custom_voice", projected=True):
    """A folder. `projected` is like 1.7B, whose predictor is narrower than its talker; otherwise it is like 0.6B."""
    settings = _config(kind, projected), CODEC_CONFIG, PIECES
    folder = _kept(settings) / _name(kind, projected)
    with FileLock(folder.parent / "writing.lock"):  # test processes run side by side
        if not folder.exists():
            shutil.rmtree(scratch := folder.with_name("partial"), ignore_errors=True)
            _ask("write", scratch, *settings)
            scratch.rename(folder)
    return folder


def source(kind="custom_voice", projected=True, voices=None):
    return Source("qwen3-tts", str(checkpoint(kind, projected)), voices and str(voices))


def seeded_source(kind="custom_voice", projected=True, voices=None):
    """The same shapes with seeded weights, which needs no oracle."""
    folder = _settings_folders() / _name(kind, projected)
    (folder / "speech_tokenizer").mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(_config(kind, projected)))
    (folder / "speech_tokenizer/config.json").write_text(json.dumps(CODEC_CONFIG))
    (folder / "generation_config.json").write_text("{}")
    return Source("qwen3-tts", str(folder), voices and str(voices), seeded=True)


@cache
def _settings_folders():
    folder = Path(tempfile.mkdtemp(prefix="qwen3-tts-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def _name(kind, projected):
    return f"tiny-{'1.7b' if projected else '0.6b'}-{kind.replace('_', '')}"


def details_of(narrator, text):
    (phrase,) = narrator.phrases(Sentence(text, (), 0.0))
    return msgspec.msgpack.decode(narrator.details(phrase), type=Details)


def write_recording(path, seconds=2.0, rate=24_000, channels=1):
    """Returns its samples."""
    times = np.arange(round(seconds * rate)) / rate
    noise = np.random.default_rng(0).normal(0, 0.05, len(times))
    samples = (0.3 * np.sin(2 * np.pi * 180 * times * (1 + times)) + noise).astype(np.float32)
    soundfile.write(path, np.tile(samples[:, None], channels), rate, "FLOAT" if path.suffix == ".wav" else None)
    return samples


def oracle(folder, function, *arguments):
    """`function(tts, *arguments)`, where `tts` is the checkpoint as a float32 `qwen_tts.Qwen3TTSModel`.

    Only the function's source is sent, so it may use `np`, `torch` and its own imports. Tensors come back as arrays.
    """
    call = str(folder), textwrap.dedent(inspect.getsource(function)), function.__name__, arguments
    if not (answer := _kept(call).with_suffix(".pickle")).exists():
        with written_atomically(answer) as scratch:
            scratch.write_bytes(pickle.dumps(_ask("call", *call)))
    return pickle.loads(answer.read_bytes())


@cache
def packages():
    """For PYTHONPATH. They are installed on first use."""
    return Path(subprocess.check_output([_ROOT / "scripts/install-qwen-tts"], text=True).strip())


def _kept(key):
    (folder := packages() / "answers").mkdir(exist_ok=True)
    return folder / hashlib.sha256(_PROCESS.read_bytes() + _content(key)).hexdigest()[:16]


def _content(value):
    """Unlike a plain pickle, the same whether or not equal parts are one object."""
    pickler = pickle.Pickler(written := io.BytesIO())
    pickler.fast = True
    pickler.dump(value)
    return written.getvalue()


@cache
def _process():
    environment = os.environ | {"PYTHONPATH": str(packages()), "HF_HUB_OFFLINE": "1", "NUMBA_DISABLE_JIT": "1"}
    answers, theirs = os.pipe()
    command = [sys.executable, "-P", _PROCESS, str(theirs)]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, env=environment, pass_fds=[theirs])
    os.close(theirs)
    atexit.register(process.communicate)
    return process.stdin, os.fdopen(answers, "rb")


def _ask(name, *arguments):
    calls, answers = _process()
    pickle.dump((name, arguments), calls)
    calls.flush()
    answer, error = pickle.load(answers)
    assert error is None, error
    return answer
