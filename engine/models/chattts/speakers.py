"""Speaker vectors in the two forms that ChatTTS users trade: a seed, and a string."""

import lzma
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evenvox.engine.models.chattts.layout import STATISTICS_FILE, WIDTH, address
from evenvox.engine.models.common.checkpoints import BadData

Vector = NDArray[np.floating[Any]]

NO_STATISTICS = f"voices by seed need {STATISTICS_FILE} in the model's folder: get it from {address(STATISTICS_FILE)}"
STANDARD_NORMAL = np.array([np.ones(WIDTH), np.zeros(WIDTH)], np.float16)

# Base16384 writes 14 bits to a character, counting from U+4E00. A last character may say how many bytes are left over.
_FIRST_DIGIT = 0x4E00
SPEAKER_STRING = re.compile("([\u4e00-\u8dff]{16,})[\u3d01-\u3d06]?")
_MAX_DIGITS = 1024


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
    """Float16 values, compressed as raw LZMA2, in base16384."""
    found = SPEAKER_STRING.fullmatch("".join(string.split()))
    if not found or len(digits := found[1]) > _MAX_DIGITS:
        raise BadData("it is not a speaker string, which is about 900 Chinese characters")
    bits = "".join(f"{ord(digit) - _FIRST_DIGIT:014b}" for digit in digits)
    packed = np.packbits(np.frombuffer(bits.encode(), np.uint8) == ord("1")).tobytes()
    decompressor = lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=[{"id": lzma.FILTER_LZMA2, "dict_size": 4096}])
    try:
        values = decompressor.decompress(packed, max_length=2 * WIDTH + 1)
    except lzma.LZMAError:
        values = b""
    if len(values) != 2 * WIDTH or not decompressor.eof:
        raise BadData(f"it is not a whole speaker string, which holds {WIDTH} numbers: copy it again")
    return np.frombuffer(values, np.float16)


def unit_length(vector: Vector) -> bytes:
    """As `Details.speaker`. It is divided in the type that it came in, as upstream does."""
    with np.errstate(over="ignore", invalid="ignore"):
        length = np.linalg.norm(vector.astype(np.float32)).astype(vector.dtype)
    if vector.shape != (WIDTH,) or not 0 < length < np.inf:
        raise BadData(f"its speaker is not {WIDTH} finite numbers, or they are all zero")
    return (vector / length).astype(np.float32).tobytes()
