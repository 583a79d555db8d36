"""Formats that convert each sample alone, which takes microseconds and holds nothing back."""

import struct
from collections.abc import Callable

import numpy as np

from evenvox.clients.files.writers import wav_header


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


def g711_wav_header(law: str, sample_rate: int) -> bytes:
    header, format_tag = bytearray(wav_header(sample_rate)), 7 if law == "mulaw" else 6
    struct.pack_into("<HHIIHH", header, 20, format_tag, 1, sample_rate, sample_rate, 1, 8)
    return bytes(header)


CONVERTERS: dict[str, Callable[[bytes], bytes]] = {
    "pcm": bytes,  # returns its argument, without a copy
    "wav": bytes,
    "pcm_f32le": _to_float,
    "mulaw": _g711("mulaw"),
    "alaw": _g711("alaw"),
}
