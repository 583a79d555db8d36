"""The `kokoro` package's model on random weights, as servers run it: one sentence a call, and a thread a request."""

import importlib
import importlib.util
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from torch import Tensor

from evenvox.bench.errors import BenchError
from evenvox.bench.load.sentences import sentence
from evenvox.bench.peers.peer import PeerRun
from evenvox.engine.models.kokoro import layout
from evenvox.engine.models.kokoro.phonemes import AMERICAN, TOKEN_IDS
from evenvox.engine.models.kokoro.seeded import FRAMES_PER_TOKEN

_CONFIG = {
    "vocab": {symbol: number for symbol, (number,) in TOKEN_IDS.items()},
    "n_token": 178, "hidden_dim": layout.WIDTH, "style_dim": layout.STYLE_WIDTH, "n_layer": 3, "n_mels": 80,
    "max_dur": 50, "dropout": 0.0, "text_encoder_kernel_size": 5,
    "plbert": {
        "hidden_size": 768, "num_attention_heads": 12, "intermediate_size": 2048,
        "num_hidden_layers": layout.ALBERT_DEPTH,
    },
    "istftnet": {
        "upsample_rates": [10, 6], "upsample_kernel_sizes": [20, 12], "upsample_initial_channel": layout.WIDTH,
        "resblock_kernel_sizes": layout.BRANCH_TAPS, "resblock_dilation_sizes": [layout.DILATIONS] * 3,
        "gen_istft_n_fft": 20, "gen_istft_hop_size": 5,
    },
}  # fmt: skip


class Peer:
    """Sentences last as long as with `--seeded-weights`. Phonemising them is not timed."""

    def __init__(self, sentences: int) -> None:
        with tempfile.NamedTemporaryFile() as no_weights:
            torch.save({}, no_weights.name)
            self._model = _model_class()("hexgrad/Kokoro-82M", _CONFIG, no_weights.name)
        self._model.eval().to("cuda" if torch.cuda.is_available() else "cpu")
        self._model.predictor.duration_proj.register_forward_hook(_usual_durations)
        self._style = torch.randn(1, 2 * layout.STYLE_WIDTH) / 5
        self._phonemes = [AMERICAN.phonemes(sentence(number)) for number in range(sentences)]

    def runs(self, threads: Sequence[int]) -> Iterator[PeerRun]:
        """Each thread asks for its next sentence as soon as it has the last, after a round that warms every length."""
        for count in threads:
            with ThreadPoolExecutor(count) as pool:
                list(pool.map(self._speak, self._phonemes))
                started_at = time.monotonic()
                waits, lengths = zip(*pool.map(self._speak, self._phonemes), strict=True)
                speed = sum(lengths) / (time.monotonic() - started_at)
            yield PeerRun("kokoro", "a thread each", count, 1000 * statistics.fmean(waits), speed)

    def _speak(self, phonemes: str) -> tuple[float, float]:
        """The seconds that it took, and those of its audio."""
        started_at = time.monotonic()
        samples = len(self._model(phonemes, self._style))
        return time.monotonic() - started_at, samples / layout.SAMPLE_RATE


def _model_class() -> Any:
    """Skips the package's `__init__`, which imports a text reader that needs spaCy."""
    advice = "This comparison needs the peer: pip install --no-deps kokoro && pip install attrs loguru transformers"
    if not (package := importlib.util.find_spec("kokoro")):
        raise BenchError(advice)
    sys.modules.setdefault("kokoro", importlib.util.module_from_spec(package))
    try:
        importlib.import_module("loguru").logger.disable("kokoro")  # as the `__init__` does
        return importlib.import_module("kokoro.model").KModel
    except ImportError as error:
        raise BenchError(f"{advice} ({error})") from None


def _usual_durations(_module: torch.nn.Module, _inputs: tuple[Tensor, ...], logits: Tensor) -> Tensor:
    """Logits [1, tokens, bins] whose sigmoids add up to whole frames, `FRAMES_PER_TOKEN` on average."""
    _, tokens, bins = logits.shape
    frames = (torch.arange(tokens + 1, device=logits.device) * FRAMES_PER_TOKEN).floor().diff()
    return torch.where(torch.arange(bins, device=logits.device) < frames[None, :, None], 20.0, -20.0)
