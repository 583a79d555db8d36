"""What makes a Qwen3-TTS voice, and how the prompt's rows are shared out so that any phrase fits with any voice."""

from collections.abc import Sequence
from typing import NamedTuple

from evenvox.engine.models.qwen3_tts.details import MAX_PROMPT_ROWS, codes_of

MIN_VOICE_SECONDS, MAX_VOICE_SECONDS = 1, 30
CLOSING_SILENCE_SECONDS = 0.5
"""Added to a recording, whose last sound would otherwise carry on into each sentence."""
MAX_TRANSCRIPT_TOKENS = 384
MAX_INSTRUCTION_TOKENS = 384
MAX_PHRASE_TOKENS = 96  # about half a minute
_MAX_MARKS = 32
MAX_DESIGNED_ROWS = MAX_PROMPT_ROWS - MAX_INSTRUCTION_TOKENS - MAX_PHRASE_TOKENS - _MAX_MARKS
"""For the transcript and codes that a designed voice carries on from."""


class Voice(NamedTuple):
    """A preset, a speaker vector or neither, and perhaps speech to carry on from. The bytes are as in `Details`."""

    preset: str = ""
    vector: bytes = b""
    transcript: Sequence[int] = ()
    codes: bytes = b""

    @property
    def frames(self) -> int:
        return len(codes_of(self.codes))
