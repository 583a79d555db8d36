"""The description of a converted voice, kept as JSON in its safetensors header."""

import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
from safetensors import SafetensorError, safe_open

from evenvox.engine.errors import SetupError

FORMAT = "evenvox-piper-1"
MAX_CHARS = 280
MAX_TOKENS = 759  # in a phrase: about 20 seconds of speech


class Upsampling(msgspec.Struct, frozen=True):
    stride: int
    branches: list[list[list[int]]]
    """The dilations of each residual branch's units, which hold one or two convolutions."""


class VoiceConfig(msgspec.Struct, frozen=True):
    sample_rate: int
    espeak_voice: str
    phoneme_ids: dict[str, list[int]]
    phoneme_map: dict[str, list[str]]
    """Replacements made before the look-up in `phoneme_ids`."""
    speakers: dict[str, int]
    """Empty for a single speaker."""
    length_scale: float
    duration_noise: float
    frame_noise: float
    upsamplings: list[Upsampling]
    gains: list[float]
    """For each speaker, the factor that brings it to the common loudness."""
    default_speaker: int = 0
    vowel_clusters: list[str] = []
    """Diphthongs that the voice was trained to take as one phoneme."""

    @property
    def samples_per_frame(self) -> int:
        return math.prod(upsampling.stride for upsampling in self.upsamplings)

    def to_header(self) -> dict[str, str]:
        return {"format": FORMAT, "voice": msgspec.json.encode(self).decode()}


def padded_rows(tensor: str, rows: int) -> int:
    """Tables grow to a few common sizes, so that voices with other numbers of phonemes and speakers share a network."""
    if tensor.endswith("phonemes"):
        return -(-rows // 256) * 256
    if tensor.endswith(("speakers", "gains")):
        return 32 if rows <= 32 else -(-rows // 1024) * 1024
    return rows


def read_config(path: Path) -> VoiceConfig:
    with _opened(path) as file:
        header = file.metadata() or {}
        if header.get("format") != FORMAT:
            raise SetupError(f"{path} is not a Piper voice converted by Evenvox: give the voice's .onnx file")
        return msgspec.json.decode(header.get("voice", ""), type=VoiceConfig)


def architecture_of(path: Path, config: VoiceConfig) -> str:
    """The same for voices that can run on the same stages."""
    with _opened(path) as file:
        shapes = {name: file.get_slice(name).get_shape() for name in sorted(file.keys())}
    padded = {name: [*(padded_rows(name, rows) for rows in shape[:1]), *shape[1:]] for name, shape in shapes.items()}
    return f"piper:{zlib.crc32(msgspec.json.encode([padded, config.upsamplings, config.sample_rate])):08x}"


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with safe_open(path, framework="numpy") as file:
            yield file
    except FileNotFoundError:
        raise SetupError(f"{path} does not exist") from None
    except OSError as error:
        raise SetupError(f"cannot read {path}: {error}") from error
    except (SafetensorError, msgspec.DecodeError) as error:
        raise SetupError(f"{path} is damaged or is not a Piper voice ({error})") from error
