"""What makes a ChatTTS voice, and how much of the prompt it may take."""

from collections.abc import Sequence
from typing import NamedTuple

from evenvox.engine.models.chattts.details import CODEBOOKS, MAX_PROMPT_TOKENS

MIN_VOICE_SECONDS, MAX_VOICE_SECONDS = 1, 15
MIN_VOICE_CODES, MAX_VOICE_CODES = 47, 703
_MAX_TAGS = 32  # the structural ones, and as many style tags as `prompt` can hold
MAX_TEXT_TOKENS = (MAX_PROMPT_TOKENS - MAX_VOICE_CODES - _MAX_TAGS) // 2
"""For a phrase and for a transcript, so that any phrase fits with any voice."""


class Voice(NamedTuple):
    """A speaker vector, a voice prompt (speech to carry on from), or both. The bytes are as in `Details`."""

    speaker: bytes = b""
    transcript: Sequence[int] = ()
    codes: bytes = b""

    @property
    def code_count(self) -> int:
        return len(self.codes) // (2 * CODEBOOKS)
