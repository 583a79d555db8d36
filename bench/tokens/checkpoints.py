"""The Llamas to measure: a real checkpoint, or seeded weights of a published shape."""

import json
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from evenvox.bench.errors import BenchError
from evenvox.engine.autoregressive.weights.published import Published
from evenvox.engine.models.chattts.layout import GPT_CONFIG
from evenvox.engine.models.common import hub
from evenvox.engine.models.common.llama_layout import llama_shapes

TABLE, HEAD, LENGTH = "model.embed_tokens.weight", "lm_head.weight", "max_position_embeddings"
TOKENIZER = "tokenizer.json"

_LARGE = {"hidden_size": 4096, "num_hidden_layers": 32, "num_attention_heads": 32, "max_position_embeddings": 4096}
SHAPES: dict[str, dict[str, Any]] = {
    "llama3-8b": _LARGE | {"intermediate_size": 14336, "num_key_value_heads": 8, "vocab_size": 128256},
    "llama2-7b": _LARGE | {"intermediate_size": 11008, "vocab_size": 32000},
    "chattts": GPT_CONFIG | {"vocab_size": 626},
}


class Checkpoint(NamedTuple):
    name: str
    config: dict[str, Any]
    tensors: Mapping[str, Tensor]
    """Named as in a transformers `LlamaForCausalLM`."""
    max_length: int
    files: tuple[Path, ...] = ()
    """Its settings and weights."""


def seeded(shape: str, device: str) -> Checkpoint:
    config = SHAPES[shape]
    return Checkpoint(f"{shape} (seeded weights)", config, _Seeded(config, device), config[LENGTH])


def published(spec: str) -> Checkpoint:
    family, _, name = spec.partition(":")
    if family != "llama" or not name:
        raise BenchError(f"--model takes llama:REPO_OR_FOLDER, not {spec!r}")
    folder = Path(name).expanduser()
    if not folder.is_dir():
        folder = hub.fetch_folder(name, ["config.json", "model*.safetensors", TOKENIZER], "give a folder")
    try:
        settings, shards = folder / "config.json", sorted(folder.glob("model*.safetensors"))
        config = json.loads(settings.read_text("utf-8-sig"))
        if config["model_type"] not in ("llama", "qwen3"):
            raise ValueError(f"its model_type is {config['model_type']}")
        stored = {key: value for file in shards for key, value in load_file(file).items()}
        if not any(key.startswith("lm_head.") for key in stored):
            stored[HEAD] = stored[TABLE]
        older = config.pop("compression_config", None)
        tensors = Published(config.pop("quantization_config", older), stored)
        for key, shape in _shapes(config).items():
            if tensors.shapes[key] != shape:
                raise ValueError(f"{key} has the shape {tensors.shapes[key]}, not {shape}")
        return Checkpoint(name, config, tensors, config[LENGTH], (settings, *shards))
    except KeyError as error:
        raise BenchError(f"{name} cannot be loaded as a Llama in safetensors: it has no {error.args[0]}") from None
    except (OSError, ValueError, TypeError, AttributeError, SafetensorError) as error:
        raise BenchError(f"{name} cannot be loaded as a Llama in safetensors: {error}") from None


def _shapes(config: Mapping[str, Any]) -> dict[str, tuple[int, ...]]:
    table = config["vocab_size"], config["hidden_size"]
    return {f"model.{name}": shape for name, shape in llama_shapes(config).items()} | {TABLE: table, HEAD: table}


class _Seeded(Mapping[str, Tensor]):
    """Makes each tensor when it is asked for, so that the whole model never exists at full precision."""

    def __init__(self, config: Mapping[str, Any], device: str) -> None:
        self._shapes, self._device = _shapes(config), device

    def __getitem__(self, name: str) -> Tensor:
        shape = self._shapes[name]
        mean, spread = (1, 0.05) if len(shape) == 1 else (0, shape[1] ** -0.5)
        generator = torch.Generator(self._device).manual_seed(zlib.crc32(name.encode()))
        return torch.empty(shape, dtype=torch.float16, device=self._device).normal_(mean, spread, generator=generator)

    def __iter__(self) -> Iterator[str]:
        return iter(self._shapes)

    def __len__(self) -> int:
        return len(self._shapes)
