"""Kokoro's weights and its own voices. A checkpoint is an ONNX export or seeded; nothing else asks which."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from evenvox.engine.models import Source
from evenvox.engine.models.common import cache
from evenvox.engine.models.kokoro.layout import MAX_PHONEMES, STYLE_WIDTH
from evenvox.engine.models.kokoro.published import LEVELS_DB
from evenvox.engine.models.kokoro.voice_files import Table, read_folder

if TYPE_CHECKING:
    from torch import Tensor


class Export:
    def __init__(self, model: Path) -> None:
        self._model = model

    def tensors(self) -> "dict[str, Tensor]":
        from safetensors.torch import load_file

        return load_file(self.converted())

    def voices(self) -> dict[str, Table]:
        """`voices/` is beside the model's file, or beside its `onnx/` folder."""
        folder = self._model.parent
        return read_folder((folder.parent if folder.name == "onnx" else folder) / "voices")

    def converted(self) -> Path:
        return cache.derived("kokoro-1", [self._model], self._convert)

    def _convert(self) -> bytes:
        from evenvox.engine.models.kokoro.convert import convert

        return convert(self._model)


class Seeded:
    def tensors(self) -> "dict[str, Tensor]":
        from evenvox.engine.models.kokoro.seeded import seeded_tensors

        return seeded_tensors()

    def voices(self) -> dict[str, Table]:
        styles = np.random.default_rng(0).standard_normal((len(LEVELS_DB), 2 * STYLE_WIDTH), np.float32) / 5
        tables = (np.broadcast_to(row, (MAX_PHONEMES, len(row))) for row in styles)
        return dict(zip(LEVELS_DB, tables, strict=True))


def open_checkpoint(prepared: Source) -> Export | Seeded:
    return Seeded() if prepared.seeded else Export(Path(prepared.name))
