"""Audio formats on the wire."""

import struct
from typing import Annotated, Literal

from pydantic import Field

Format = Annotated[Literal["pcm", "wav"], Field(description="pcm or wav")]

MEDIA_TYPES = {"pcm": "audio/pcm", "wav": "audio/wav"}
UNKNOWN_SIZE = 0xFFFFFFFF


def header(audio_format: Format, sample_rate: int, pcm_bytes: int = UNKNOWN_SIZE) -> bytes:
    """What precedes the samples. Readers take a WAV of unknown size, or one over 4 GiB, to run to its end."""
    if audio_format == "pcm":
        return b""
    layout = struct.pack("<4sIHHIIHH", b"fmt ", 16, 1, 1, sample_rate, 2 * sample_rate, 2, 16)
    riff = struct.pack("<4sI4s", b"RIFF", min(36 + pcm_bytes, UNKNOWN_SIZE), b"WAVE")
    return riff + layout + struct.pack("<4sI", b"data", min(pcm_bytes, UNKNOWN_SIZE))
