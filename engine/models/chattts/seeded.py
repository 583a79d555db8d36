"""A checkpoint of random tensors in the published shapes. It costs what the real one does, and speaks noise."""

import math
import zlib
from itertools import product
from pathlib import Path
from string import ascii_lowercase
from typing import TYPE_CHECKING, Any

from evenvox.engine.models.chattts.layout import GPT_CONFIG, Part, shapes
from evenvox.engine.models.chattts.speakers import STANDARD_NORMAL, Vector
from evenvox.engine.models.chattts.vocabulary import PROSODY_TAGS, STRUCTURAL_TAGS, Vocabulary, is_common

if TYPE_CHECKING:
    from torch import Generator, Tensor

_COMMON_BUT_LACKING = "侩傈僳岿毖沤泅硷耪螟誊讣诌谰貉酞铱锗锨镊"


class Seeded:
    """Gives all that `Folder` does."""

    ends_speech = False

    def tensors(self, part: Part) -> "dict[str, Tensor]":
        import torch

        generator = torch.Generator().manual_seed(zlib.crc32(part.encode()))
        return {name: _tensor(name, shape, generator) for name, shape in shapes(part).items()}

    def files(self, part: Part) -> list[Path]:
        return []

    def gpt_config(self) -> dict[str, Any]:
        return dict(GPT_CONFIG)

    def vocabulary(self) -> Vocabulary:
        """Like bert-base-chinese's, which ChatTTS uses: about two pieces an English word, and no character more."""
        runs = ["".join(letters) for length in (1, 2, 3) for letters in product(ascii_lowercase, repeat=length)]
        starts = [run for run in runs if len(run) < 3 or sum(map(run.count, "aeiou")) == 1]
        continuations = [f"##{run}" for run in starts if len(run) < 3 or run[1] in "aeiou"]
        han = [each for each in map(chr, range(0x4E00, 0xA000)) if is_common(each) and each not in _COMMON_BUT_LACKING]
        pieces = {piece: token for token, piece in enumerate([*",.，。、", *starts, *continuations, *han])}
        tags = {tag: token for token, tag in enumerate((*STRUCTURAL_TAGS, *PROSODY_TAGS), len(pieces))}
        return Vocabulary(pieces, tags)

    def statistics(self) -> Vector:
        return STANDARD_NORMAL


def _tensor(name: str, shape: tuple[int, ...], generator: "Generator") -> "Tensor":
    """Every layer keeps the spread of its input, so logits have a spread of 1 and float16 stays finite."""
    import torch

    def uniform(low: float, high: float) -> "Tensor":
        return torch.empty(shape).uniform_(low, high, generator=generator)

    if name.endswith(".window"):
        return torch.hann_window(shape[0])
    if name.endswith(".fb"):
        return uniform(0, 2 / shape[0])
    if name.endswith(".bias"):
        return uniform(-0.02, 0.02)
    if name.endswith(("norm.weight", ".original0", "coef")):
        return uniform(0.9, 1.1)
    if len(shape) == 1:  # the scale of a residual branch
        return uniform(0.1, 0.3)
    bound = math.sqrt(3 / math.prod(shape[1:]))
    return uniform(-bound, bound)
