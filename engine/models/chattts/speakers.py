"""Speaker vectors in the two forms that ChatTTS users trade: a seed, and a string."""

import lzma
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save

from evenvox.engine.models import Source
from evenvox.engine.models.chattts.files import CACHE_FORMAT, address, reading
from evenvox.engine.models.chattts.layout import STATISTICS_FILE, WIDTH
from evenvox.engine.models.common import cache
from evenvox.engine.models.common.checkpoints import BadFile

Vector = NDArray[np.floating[Any]]

NO_STATISTICS = f"voices by seed need {STATISTICS_FILE} in the model's folder: get it from {address(STATISTICS_FILE)}"
STANDARD_NORMAL = np.array([np.ones(WIDTH), np.zeros(WIDTH)], np.float16)

# Base16384 writes 14 bits to a character, counting from U+4E00. A last character may say how many bytes are left over.
_FIRST_DIGIT = 0x4E00
SPEAKER_STRING = re.compile("([\u4e00-\u8dff]{16,})[\u3d01-\u3d06]?")
_MAX_DIGITS = 1024


def statistics(source: Source) -> Vector | None:
    """[2, WIDTH]: the speakers' standard deviations, then their means. None if the folder lacks them."""
    if source.seeded:
        return STANDARD_NORMAL
    if not Path(source.name, STATISTICS_FILE).exists():
        return None
    with reading(source, STATISTICS_FILE) as path:
        target = cache.location(CACHE_FORMAT, "statistics", cache.key(path))
    return load_file(cache.filled(target, lambda: _converted(source)))["statistics"]


def from_seed(seed: int, statistics: Vector) -> Vector:
    """What upstream draws on a CPU after `torch.manual_seed(seed)`, in its float16 arithmetic."""
    deviation, mean = statistics
    vector: Vector = torch_normal(seed, WIDTH).astype(np.float16) * deviation + mean
    return vector


def torch_normal(seed: int, count: int) -> NDArray[np.float32]:
    """`torch.randn` without torch: a Mersenne Twister's low 24 bits, then Box-Muller on blocks of 16."""
    bits = np.random.RandomState(seed % 2**32).randint(2**32, size=(count // 16, 2, 8), dtype=np.uint32)
    uniform = (bits % 2**24).astype(np.float32) / 2**24
    radius, angle = np.sqrt(-2 * np.log(1 - uniform[:, 0])), 2 * np.pi * uniform[:, 1]
    return np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1).ravel()


def from_string(string: str) -> Vector:
    """Float16 values, compressed as raw LZMA2, in base16384. Raises ValueError for anything else."""
    found = SPEAKER_STRING.fullmatch("".join(string.split()))
    if not found or len(digits := found[1]) > _MAX_DIGITS:
        raise ValueError("it is not a speaker string, which is about 900 Chinese characters")
    bits = "".join(f"{ord(digit) - _FIRST_DIGIT:014b}" for digit in digits)
    packed = np.packbits(np.frombuffer(bits.encode(), np.uint8) == ord("1")).tobytes()
    decompressor = lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=[{"id": lzma.FILTER_LZMA2, "dict_size": 4096}])
    try:
        values = decompressor.decompress(packed, max_length=2 * WIDTH + 1)
    except lzma.LZMAError:
        values = b""
    if len(values) != 2 * WIDTH or not decompressor.eof:
        raise ValueError(f"it is not a whole speaker string, which holds {WIDTH} numbers: copy it again")
    return np.frombuffer(values, np.float16)


def unit_length(vector: Vector) -> bytes:
    """As `Details.speaker`. It is divided in the type that it came in, as upstream does."""
    with np.errstate(over="ignore", invalid="ignore"):
        length = np.linalg.norm(vector.astype(np.float32)).astype(vector.dtype)
    if vector.shape != (WIDTH,) or not 0 < length < np.inf:
        raise ValueError(f"its speaker is not {WIDTH} finite numbers, or they are all zero")
    return (vector / length).astype(np.float32).tobytes()


def _converted(source: Source) -> bytes:
    import torch

    with reading(source, STATISTICS_FILE) as path:
        try:
            with warnings.catch_warnings(action="ignore"):
                tensor = torch.load(path, map_location="cpu", weights_only=True)
        except Exception as error:  # torch's own message advises unpickling without the safeguard
            raise BadFile("it is not a saved tensor") from error
        if not isinstance(tensor, torch.Tensor) or tensor.numel() != 2 * WIDTH:
            raise BadFile(f"it is not {2 * WIDTH} numbers")
        values = tensor.detach().reshape(2, WIDTH).half().contiguous().numpy()
        if not np.isfinite(values).all() or not values.any():
            raise BadFile("its numbers are not finite, or are all zero")
        return save({"statistics": values})
