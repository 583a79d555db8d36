"""What a ChatTTS narrator tells the model about a segment, besides the tokens of its text."""

import msgspec

SAMPLE_RATE = 24_000
SAMPLES_PER_CODE = 512
CODEBOOKS = 4
MAX_PROMPT_TOKENS = 1024
"""Text, transcript, tags and the voice prompt's codes together."""


class Refinement(msgspec.Struct, array_like=True):
    """A first pass that rewrites the text with prosody tags. Its prompt is `before`, the text, `after`."""

    before: list[int]
    after: list[int]
    end_token: int
    dropped_tokens: list[int]
    """Structural tags, which are removed from the result."""


class Details(msgspec.Struct, array_like=True):
    """The prompt is `before`, the text, `after`, then `voice_codes`."""

    before: list[int]
    after: list[int]
    speaker_position: int
    """The index in `before` whose embedding `speaker` replaces."""
    speaker: bytes
    """A unit-length float32 vector, or empty for none."""
    voice_codes: bytes
    """int16 [codes, CODEBOOKS] of a voice prompt, or empty."""
    expected_codes: int
    """From the text alone. Sizes the reservation of cache pages, and tells a generation that has gone wrong."""
    temperature: float = 0.3
    top_p: float = 0.7
    top_k: int = 20
    repetition_penalty: float = 1.05
    min_tokens: int = 0
    max_tokens: int | None = None
    wants_codes: bool = False
    """Whether to send the generated codes back as `Memory`, in the form of `voice_codes`."""
    refinement: Refinement | None = None
