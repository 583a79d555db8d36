"""ChatTTS's weights, vocabulary and speaker statistics. A checkpoint is a folder or seeded; nothing else asks which."""

import pickle
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save

from evenvox.engine.errors import SetupError
from evenvox.engine.models import Source
from evenvox.engine.models.chattts import layout
from evenvox.engine.models.chattts.layout import PART_FILES, WIDTH, Part, address
from evenvox.engine.models.chattts.seeded import Seeded
from evenvox.engine.models.chattts.speakers import Vector
from evenvox.engine.models.chattts.vocabulary import Vocabulary, read_vocabulary
from evenvox.engine.models.common import cache
from evenvox.engine.models.common.checkpoints import BadData, blaming, check_shapes, parsing
from evenvox.engine.models.common.llama_layout import UNUSED_TENSORS

if TYPE_CHECKING:
    from torch import Tensor

_SIZES = ("hidden_size", "intermediate_size", "max_position_embeddings", "num_attention_heads", "num_hidden_layers")


class Folder:
    """The published files. Whatever is missing or damaged is a `SetupError` that says where to get it."""

    ends_speech = True
    """Whether the model samples its end code when a phrase is spoken."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def tensors(self, part: Part) -> "dict[str, Tensor]":
        """On the CPU under their published names, as stored."""
        from safetensors.torch import load_file

        self.check(part)
        return load_file(self._folder / PART_FILES[part])

    def check(self, part: Part) -> None:
        """From the header alone, so that a bad file is reported before any worker starts."""
        wanted = layout.shapes(part, layout.GPT_CONFIG | self.gpt_config())
        with self._reading(PART_FILES[part]) as path:
            with parsing(SafetensorError, OSError), safe_open(path, "numpy") as file:
                found = {name: file.get_slice(name).get_shape() for name in file.keys()}  # noqa: SIM118
            check_shapes(found, wanted, UNUSED_TENSORS)

    def files(self, part: Part) -> list[Path]:
        """For the cache's key to whatever is made with this part."""
        with self._reading(PART_FILES[part]) as path:
            return [path]

    def gpt_config(self) -> dict[str, Any]:
        with self._reading(layout.CONFIG_FILE) as path:
            with parsing(msgspec.DecodeError, UnicodeDecodeError):
                config = msgspec.json.decode(path.read_text("utf-8-sig"), type=dict[str, Any])
            for size in _SIZES:
                if not isinstance(config.get(size), int) or config[size] < 1:
                    raise BadData(f"it has no {size}")
            return config

    def vocabulary(self) -> Vocabulary:
        with self._reading(layout.TOKENIZER_FILE) as path:
            return read_vocabulary(path)

    def statistics(self) -> Vector | None:
        """[2, WIDTH]: the speakers' standard deviations, then their means. None if the folder lacks them."""
        if not (self._folder / layout.STATISTICS_FILE).exists():
            return None
        with self._reading(layout.STATISTICS_FILE) as path:
            return load_file(cache.derived("chattts-1/statistics", [path], lambda: _statistics(path)))["statistics"]

    @contextmanager
    def _reading(self, file: str) -> Iterator[Path]:
        if not (path := self._folder / file).is_file():
            raise SetupError(f"{path} does not exist: get it from {address(file)}")
        with blaming(path, "cannot be read", f"get it again from {address(file)}"):
            yield path


Checkpoint = Folder | Seeded


def open_checkpoint(prepared: Source) -> Checkpoint:
    return Seeded() if prepared.seeded else Folder(Path(prepared.name))


def _statistics(path: Path) -> bytes:
    import torch

    # torch's own message advises unpickling without the safeguard.
    rejections = pickle.UnpicklingError, struct.error, EOFError, LookupError, RuntimeError, ValueError
    with parsing(*rejections, cause="it is not a saved tensor"), warnings.catch_warnings(action="ignore"):
        tensor = torch.load(path, map_location="cpu", weights_only=True)
    if not isinstance(tensor, torch.Tensor) or tensor.numel() != 2 * WIDTH:
        raise BadData(f"it is not {2 * WIDTH} numbers")
    values = tensor.detach().reshape(2, WIDTH).half().contiguous().numpy()
    if not np.isfinite(values).all() or not values.any():
        raise BadData("its numbers are not finite, or are all zero")
    return save({"statistics": values})
