"""What a Qwen3-TTS narrator tells the model about a segment. The text in `Segment.tokens` is repeated here."""

import msgspec
import numpy as np
from numpy.typing import NDArray

SAMPLE_RATE = 24_000
SAMPLES_PER_FRAME = 1920
FRAME_SECONDS = SAMPLES_PER_FRAME / SAMPLE_RATE
CODEBOOKS = 16
NONE = -1
MAX_PROMPT_ROWS = 1024
MAX_FRAMES = 1024
"""The most that `min_frames` and `max_frames` can be."""

Codes = NDArray[np.int16]
"""[frames, CODEBOOKS]. Column 0 is in the talker's vocabulary, and each of the others in its own."""


def codes_of(packed: bytes) -> Codes:
    return np.frombuffer(packed, np.int16).reshape(-1, CODEBOOKS)


class Sampler(msgspec.Struct, array_like=True, frozen=True):
    temperature: float = 0.9
    """Zero takes the likeliest."""
    top_p: float = 1.0
    top_k: int = 50


class Details(msgspec.Struct, array_like=True):
    """A row of the prompt is the sum of its text id's projected embedding and its codes' embeddings."""

    text: list[int]
    """One id for each row. Every row has one."""
    codes: bytes
    """`Codes` with as many rows, and `NONE` where a row lacks a code."""
    queued: list[int]
    """Text ids, of which each step adds the next to its frame's codes. After them it adds `tts_pad_token_id`."""
    shared_rows: int
    """How many leading rows are the same for every sentence in this voice, language and style. Never all of them."""
    expected_frames: int
    """From the text alone. Sizes the reservation of cache pages, and tells a generation that has gone wrong."""
    speaker: bytes = b""
    """A float32 vector of the talker's width, or empty."""
    speaker_row: int = 0
    """Where `speaker` is ADDED to the text's embedding. That row has no codes, and is among the shared ones."""
    reference: bytes = b""
    """`Codes` that the codec decodes first, without their audio being sent. Equal bytes leave it in an equal state."""
    talker: Sampler = Sampler()
    predictor: Sampler = Sampler()
    repetition_penalty: float = 1.05
    """Once for each first code that has been generated, however often and however long ago."""
    min_frames: int = 2
    max_frames: int | None = None
    """Where the caller wants the speech cut. Without it, speech far beyond `expected_frames` is a runaway."""
    withheld_frames: int = 0
    """Opening frames that are decoded and never sent, whatever they hold. The lengths above count them."""
    wants_codes: bool = False
    """Whether to send all the generated `Codes` back as `Memory`."""
