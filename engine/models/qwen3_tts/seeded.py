"""A checkpoint of random tensors. It costs what a real one of its shapes does, and speaks noise."""

import math
import re
import zlib
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import numpy as np
import regex

from evenvox.engine.models.qwen3_tts.config import Config
from evenvox.engine.models.qwen3_tts.details import CODEBOOKS, FRAME_SECONDS
from evenvox.engine.models.qwen3_tts.layout import MODEL_FILE, PART_FILES, Part, shapes
from evenvox.engine.models.qwen3_tts.tokenizer import WORDS, Tokenizer
from evenvox.engine.models.qwen3_tts.voice import CLOSING_SILENCE_SECONDS, Voice

if TYPE_CHECKING:
    from torch import Tensor

# As in Qwen's vocabulary, most English words are one token, and so are two Chinese characters or three other letters.
_PIECE = regex.compile(r"\p{Han}{1,2}|\P{L}?[A-Za-z]{1,9}|\P{L}?\p{L}{1,3}|\P{L}+")
_SAID = "The morning train was late again, so I walked along the river, bought a coffee, and watched the boats go by."


class Seeded:
    """Gives all that `Folder` does."""

    ends_speech = False

    def __init__(self, config: Config) -> None:
        self.config = config

    def tensors(self, part: Part) -> "dict[str, Tensor]":
        import torch

        wanted, kind = shapes(part, self.config), torch.bfloat16 if PART_FILES[part] == MODEL_FILE else torch.float32
        with ThreadPoolExecutor(8) as threads:  # torch draws each tensor on one core
            made = threads.map(lambda name: _filled(name, torch.empty(wanted[name], dtype=kind)), wanted)
            return dict(zip(wanted, made, strict=True))

    def identity(self) -> str:
        return repr(self.config)

    def spare_voices(self) -> dict[str, Voice]:
        """One that costs what a recording of eight seconds does, with its transcript."""
        random, frames = np.random.default_rng(0), math.ceil((8 + CLOSING_SILENCE_SECONDS) / FRAME_SECONDS)
        vector = random.uniform(-0.5, 0.5, self.config.talker.hidden_size).astype(np.float32)
        codes = random.integers(self.config.predictor.vocab_size, size=(frames, CODEBOOKS), dtype=np.int16)
        return {"default": Voice(vector=vector.tobytes(), transcript=self.tokenizer()(_SAID), codes=codes.tobytes())}

    def tokenizer(self) -> Tokenizer:
        ids = self.config.model.im_start_token_id
        return lambda text: [
            zlib.crc32(piece.encode()) % ids for word in WORDS.findall(text) for piece in _PIECE.findall(word)
        ]


def _filled(name: str, tensor: "Tensor") -> "Tensor":
    """Every layer about keeps the spread of its input, so logits have a spread of 1 and the waveform is not clipped."""
    import torch

    if name.endswith((".bias", ".alpha", ".beta")):
        low, high = -0.02, 0.02
    elif name.endswith((".scale", ".gamma")):
        low, high = 0.1, 0.3
    elif tensor.ndim == 1:
        low, high = 0.9, 1.1
    elif "embed" in name:
        low, high = -0.5, 0.5
    else:
        is_transposed = re.fullmatch(r"decoder\.(decoder\.\d+\.block\.1|upsample\.\d+\.0)\.conv\.weight", name)
        inputs = 2 * len(tensor) if is_transposed else tensor[0].numel()
        high = math.sqrt(3 / inputs) * (0.05 if len(tensor) == 1 else 0.3 if ".conv2.conv" in name else 1)
        low = -high
    return tensor.uniform_(low, high, generator=torch.Generator().manual_seed(zlib.crc32(name.encode())))
