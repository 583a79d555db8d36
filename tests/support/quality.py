"""What the low-precision formats cost. `python -m support.quality`, from tests/, prints every figure."""

from pathlib import Path

import numpy as np
import torch
from tokenizers import Tokenizer

from evenvox.engine.models import prepare
from evenvox.engine.models.chattts.network import load_engine
from evenvox.engine.processes.tuning import Tuning
from evenvox.engine.runtime import Runtime
from support.sequences import Probe, smol_engine, smol_folder
from support.signals import snr_db

# From chapters 2 and 3 of The Adventures of Tom Sawyer, by Mark Twain (1876), which is in the public domain.
PROSE = Path(__file__).with_name("prose.txt")
WINDOW = 768
FORMATS = [{"kv_cache": "int8"}, {"kv_cache": "fp8"}, {"weights": "fp8"}, {"weights": "int4"}]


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


def chattts_snr_db(tuning):
    """Of the hidden states of 188 codes on seeded weights, against float32 with the same codes."""
    source = prepare("chattts", seeded=True)
    tried, exact = (Probe(load_engine(source, Runtime(each), 4096)[0]) for each in (tuning, Tuning()))
    [(tokens, hidden)] = tried.run([tried.engine.single(np.random.default_rng(0).integers(20_000, size=40))], 188)
    return snr_db(hidden, exact.run([tokens[:-1]], 1)[0][1])


if __name__ == "__main__":
    device = "cuda:0" if torch.cuda.is_available() else "cpu"
    full = perplexity(Tuning(device), windows=5)
    print(f"Full precision on {device}: perplexity {full:.2f}")
    for choice in FORMATS:
        rise, snr = perplexity(Tuning(device, **choice), windows=5) / full - 1, chattts_snr_db(Tuning(device, **choice))
        print(f"{choice}: perplexity {rise:+.1%}, ChatTTS's hidden states {snr:.1f} dB", flush=True)
