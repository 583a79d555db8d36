"""What a request can ask for. The server checks the values and supplies the defaults."""

from typing import TypedDict


class Options(TypedDict, total=False):
    model: str
    voice: str
    speed: float
    volume: float
    """A factor, from 0 to 10. A limiter keeps the peaks from clipping."""
    seed: int
    sample_rate: int
    language: str
    normalize: bool
    """Whether numbers, dates and the like are written out before they are spoken."""
    timestamps: bool
    """Whether to report when each word is spoken."""
    lexicon: dict[str, str]
    """Respellings by word."""
    max_lead_seconds: float
    """Send audio no further than this ahead of playback."""
    idle_ms: int
    """Speak an unfinished sentence once no text has come for this long."""
    stream: bool
    """False for whole-file work: low priority, with the sentences run side by side."""

    # For autoregressive models.
    temperature: float
    top_p: float
    top_k: int
    repetition_penalty: float
    min_tokens: int
    max_tokens: int
    prompt: str
    refine_text: bool
    instructions: str
    whole_text: bool
    subtalker_temperature: float
    subtalker_top_p: float
    subtalker_top_k: int
