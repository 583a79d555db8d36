"""Qwen3-TTS's settings, weights and vocabulary. A checkpoint is a folder or seeded; nothing else asks which."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import msgspec
from safetensors import SafetensorError, safe_open

from evenvox.engine.errors import SetupError
from evenvox.engine.models import Source
from evenvox.engine.models.common.checkpoints import BadData, blaming, check_shapes, parsing, printable
from evenvox.engine.models.qwen3_tts import layout
from evenvox.engine.models.qwen3_tts.config import CodecConfig, Config, GenerationConfig, Id, ModelConfig
from evenvox.engine.models.qwen3_tts.layout import PART_FILES, Part
from evenvox.engine.models.qwen3_tts.published import REPOSITORIES, published_config
from evenvox.engine.models.qwen3_tts.seeded import Seeded
from evenvox.engine.models.qwen3_tts.tokenizer import BytePairs, Tokenizer
from evenvox.engine.models.qwen3_tts.voice import Voice

if TYPE_CHECKING:
    from torch import Tensor

Content = TypeVar("Content")


class Folder:
    """The published files, read where they lie. Whatever is missing or damaged is a `SetupError`."""

    ends_speech = True
    """Whether the model samples its end code when a phrase is spoken."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.config = Config(
            self._json(layout.CONFIG_FILE, ModelConfig),
            self._json(layout.CODEC_CONFIG_FILE, CodecConfig),
            self._json(layout.GENERATION_FILE, GenerationConfig),
        )

    def tensors(self, part: Part) -> "dict[str, Tensor]":
        """On the CPU under their published names, as stored."""
        self.check(PART_FILES[part])
        with safe_open(self._folder / PART_FILES[part], "torch") as file:
            return {name: file.get_tensor(name) for name in layout.shapes(part, self.config)}

    def check(self, name: str) -> None:
        """A file of tensors, from the header alone, so that a bad one is reported before any worker starts."""
        parts = [layout.shapes(part, self.config) for part, file in PART_FILES.items() if file == name]
        with self._reading(name) as path:
            with parsing(SafetensorError, OSError), safe_open(path, "numpy") as file:
                found = {name: file.get_slice(name).get_shape() for name in file.keys()}  # noqa: SIM118
            check_shapes(found, {name: shape for part in parts for name, shape in part.items()}, layout.UNUSED_TENSORS)

    def identity(self) -> str:
        """For the cache's key to what is made with the weights. A checksum of gigabytes would slow each start."""
        paths = [(self._folder / name).resolve() for name in (layout.MODEL_FILE, layout.CODEC_FILE)]
        return repr([(path, path.stat().st_size, path.stat().st_mtime_ns) for path in paths])

    def spare_voices(self) -> dict[str, Voice]:
        """For Base, when there are no recordings."""
        return {}

    def tokenizer(self) -> Tokenizer:
        ids = self._json(layout.VOCABULARY_FILE, dict[str, Id])
        with self._reading(layout.VOCABULARY_FILE):
            if max(ids.values(), default=0) >= self.config.talker.text_vocab_size:
                raise BadData("it has ids beyond text_vocab_size")
        with self._reading(layout.MERGES_FILE) as path:
            with parsing(UnicodeDecodeError):
                lines = path.read_text("utf-8-sig").splitlines()
            return BytePairs(ids, [line for line in lines if line and not line.startswith("#version")])

    def _json(self, name: str, kind: type[Content]) -> Content:
        with self._reading(name) as path, parsing(msgspec.DecodeError, UnicodeDecodeError):
            return msgspec.json.decode(path.read_text("utf-8-sig"), type=kind)

    @contextmanager
    def _reading(self, name: str) -> Iterator[Path]:
        if not (path := self._folder / name).is_file():
            raise SetupError(printable(f"{path} does not exist: a Qwen3-TTS folder holds {', '.join(layout.FILES)}"))
        with blaming(path, "cannot be used as part of a 12 Hz Qwen3-TTS checkpoint"):
            yield path


Checkpoint = Folder | Seeded


def open_checkpoint(prepared: Source) -> Checkpoint:
    """Seeded weights have the shapes of a published repository, or those in a folder's settings."""
    if not prepared.seeded:
        return Folder(Path(prepared.name))
    is_published = prepared.name in REPOSITORIES
    return Seeded(published_config(prepared.name) if is_published else Folder(Path(prepared.name)).config)
