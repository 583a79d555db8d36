"""Formats that convert each sample alone, which takes microseconds and holds nothing back."""

import struct
from collections.abc import Callable

import numpy as np

UNKNOWN_SIZE = 0xFFFFFFFF
MAX_RIFF_PCM_BYTES = UNKNOWN_SIZE - 37


def header(audio_format: str, sample_rate: int, pcm_bytes: int = UNKNOWN_SIZE, may_grow: bool = False) -> bytes:
    """What precedes the samples. Readers take a WAV of unknown size to run to its end.

    Past 4 GiB, a WAV's size is left unknown, unless its header `may_grow` into RF64's, which has 64-bit sizes.
    """
    if audio_format != "wav":
        return b""
    layout = struct.pack("<4sIHHIIHH", b"fmt ", 16, 1, 1, sample_rate, 2 * sample_rate, 2, 16)
    if may_grow and pcm_bytes > MAX_RIFF_PCM_BYTES:
        riff = struct.pack("<4sI4s", b"RF64", UNKNOWN_SIZE, b"WAVE")
        sizes = struct.pack("<4sIQQQI", b"ds64", 28, 72 + pcm_bytes, pcm_bytes, pcm_bytes // 2, 0)
        return riff + sizes + layout + struct.pack("<4sI", b"data", UNKNOWN_SIZE)
    riff = struct.pack("<4sI4s", b"RIFF", min(36 + pcm_bytes, UNKNOWN_SIZE), b"WAVE")
    return riff + layout + struct.pack("<4sI", b"data", min(pcm_bytes, UNKNOWN_SIZE))


def _to_float(pcm: bytes) -> bytes:
    return (np.frombuffer(pcm, np.int16) / np.float32(2**15)).tobytes()


def _g711(law: str) -> Callable[[bytes], bytes]:
    """A code is a sign, a 3-bit exponent and a 4-bit mantissa, with some bits inverted. We tabulate every sample's."""
    samples = np.arange(2**16, dtype=np.uint16).view(np.int16)
    magnitudes = np.where(samples < 0, ~samples, samples).astype(np.int32)
    if law == "mulaw":
        magnitudes = np.minimum(magnitudes + 132, 2**15 - 1)
    exponents = np.maximum(np.frexp(magnitudes)[1] - 8, 0)
    shifts = 3 + (exponents if law == "mulaw" else np.maximum(exponents, 1))
    codes = (samples < 0) << 7 | exponents << 4 | magnitudes >> shifts & 15
    table = (codes ^ (0xFF if law == "mulaw" else 0xD5)).astype(np.uint8)
    return lambda pcm: table.take(np.frombuffer(pcm, np.uint16)).tobytes()


CONVERTERS: dict[str, Callable[[bytes], bytes]] = {
    "pcm": bytes,  # returns its argument, without a copy
    "wav": bytes,
    "pcm_f32le": _to_float,
    "mulaw": _g711("mulaw"),
    "alaw": _g711("alaw"),
}
