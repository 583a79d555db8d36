"""What the low-precision formats cost. `python -m support.quality`, from tests/, prints every figure."""

from functools import cache
from pathlib import Path

import msgspec
import numpy as np
import torch
from tokenizers import Tokenizer

from evenvox.engine.autoregressive import Embedding, Engine, LinearHead, Llama
from evenvox.engine.kernels.layers import Weights
from evenvox.engine.models import prepare
from evenvox.engine.models.chattts.checkpoint import open_checkpoint
from evenvox.engine.models.chattts.network import load_engine
from evenvox.engine.models.qwen3_tts.published import published_config
from evenvox.engine.models.qwen3_tts.seeded import Seeded
from evenvox.engine.processes.tuning import Tuning
from evenvox.engine.runtime import Runtime
from support.sequences import Probe, smol_engine, smol_folder
from support.signals import snr_db

# From chapters 2 and 3 of The Adventures of Tom Sawyer, by Mark Twain (1876), which is in the public domain.
PROSE = Path(__file__).with_name("prose.txt")
WINDOW = 768
FORMATS = [{"kv_cache": "int8"}, {"kv_cache": "fp8"}, {"kv_cache": "k8v4"}, {"weights": "fp8"}, {"weights": "int4"}]


def perplexity(tuning, windows):
    """SmolLM2-135M-Instruct's, on that many `WINDOW`s of the prose."""
    text = Tokenizer.from_file(str(smol_folder() / "tokenizer.json")).encode(PROSE.read_text()).ids
    tokens = torch.tensor(text[: windows * WINDOW]).view(windows, WINDOW)
    probe = Probe(smol_engine(tuning, WINDOW + 1, 2 * WINDOW))
    results = probe.run([probe.engine.single(window.tolist()) for window in tokens], 1)
    head = probe.head.weight[0].float()
    losses = [
        torch.nn.functional.cross_entropy(hidden[:-1] @ head.T, window[1:])
        for (_, hidden), window in zip(results, tokens, strict=True)
    ]
    return float(torch.stack(losses).mean().exp())


def chattts_engine(tuning):
    return load_engine(open_checkpoint(prepare("chattts", seeded=True)), Runtime(tuning), 4096)[0]


def talker_engine(tuning):
    """The layers of Qwen3-TTS 0.6B's talker, between the first codebook's table and head."""
    config, tensors = _seeded_talker()
    runtime, table = Runtime(tuning).with_wide_range(), tensors["talker.model.codec_embedding.weight"]
    layers = {name: tensor for name, tensor in tensors.items() if not name.endswith("_embedding.weight")}
    llama = Llama(config, Weights(layers, runtime.device, runtime.half).under("talker.model"), 256, runtime)
    head = LinearHead("decode", tensors["talker.codec_head.weight"][None], (0,), most_rows=4)
    return Engine(llama, Embedding(table, runtime), [head], runtime, 512)


@cache
def _seeded_talker():
    config = published_config("Qwen/Qwen3-TTS-12Hz-0.6B-Base")
    return msgspec.to_builtins(config.talker) | {"model_type": "qwen3"}, Seeded(config).tensors("talker")


@cache
def hidden_states(make_engine, tuning):
    """After each of 228 random tokens."""
    probe = Probe(make_engine(tuning))
    return probe.run([probe.engine.single(np.random.default_rng(0).integers(3000, size=228))], 1)[0][1]


if __name__ == "__main__":
    device = "cuda:0" if torch.cuda.is_available() else "cpu"
    full = perplexity(Tuning(device), windows=5)
    print(f"Full precision on {device}: perplexity {full:.2f}")
    for choice in FORMATS:
        tuning = Tuning(device, **choice)
        rise = perplexity(tuning, windows=5) / full - 1
        chattts, talker = (
            snr_db(hidden_states(make, tuning), hidden_states(make, Tuning()))
            for make in (chattts_engine, talker_engine)
        )
        print(f"{choice}: perplexity {rise:+.1%}, ChatTTS {chattts:.1f} dB, Qwen3-TTS {talker:.1f} dB", flush=True)
