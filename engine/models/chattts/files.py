"""Reads a checkpoint's files. Whatever is missing or damaged is a `SetupError` that says where to get it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from safetensors import SafetensorError, safe_open

from evenvox.engine.errors import SetupError
from evenvox.engine.models import Source
from evenvox.engine.models.chattts.layout import CONFIG_FILE, GPT_CONFIG, PART_FILES, REPOSITORY, Part, shapes
from evenvox.engine.models.common.checkpoints import BadFile, parsing

if TYPE_CHECKING:
    from torch import Tensor

CACHE_FORMAT = "chattts-1"
_SIZES = ("hidden_size", "intermediate_size", "max_position_embeddings", "num_attention_heads", "num_hidden_layers")


def load_part(source: Source, part: Part) -> "dict[str, Tensor]":
    """CPU tensors under their published names, as stored."""
    from safetensors.torch import load_file

    from evenvox.engine.models.chattts.seeded import seeded_part

    if source.seeded:
        return seeded_part(part)
    with reading(source, PART_FILES[part]) as path, parsing(SafetensorError):
        return load_file(path)


def gpt_config(source: Source) -> dict[str, Any]:
    if source.seeded:
        return dict(GPT_CONFIG)
    with reading(source, CONFIG_FILE) as path:
        with parsing(msgspec.DecodeError, UnicodeDecodeError):
            config = msgspec.json.decode(path.read_text("utf-8-sig"), type=dict[str, Any])
        for size in _SIZES:
            if not isinstance(config.get(size), int) or config[size] < 1:
                raise BadFile(f"it has no {size}")
        return config


def check_part(source: Source, part: Part) -> None:
    """From the header alone, so that a bad file is reported before any worker starts."""
    config = GPT_CONFIG | gpt_config(source)
    with reading(source, PART_FILES[part]) as path, parsing(SafetensorError), safe_open(path, "numpy") as file:
        stored = {name: tuple(file.get_slice(name).get_shape()) for name in file.keys()}  # noqa: SIM118
        for name, shape in shapes(part, config).items():
            if stored.get(name) != shape and name != "embed_tokens.weight":  # the decoder's own table is unused
                raise BadFile(f"it has no tensor {name} of shape {list(shape)}")


@contextmanager
def reading(source: Source, file: str) -> Iterator[Path]:
    path = Path(source.name, file)
    if not path.is_file():
        raise SetupError(f"{path} does not exist: get it from {address(file)}")
    try:
        yield path
    except (BadFile, OSError) as error:
        raise SetupError(f"{path} cannot be read ({error}): get it again from {address(file)}") from error


def address(file: str) -> str:
    return f"https://huggingface.co/{REPOSITORY}/resolve/main/{file}"
