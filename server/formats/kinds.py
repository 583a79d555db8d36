"""The formats on offer, and the sample rates that each can carry."""

from importlib import import_module
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from evenvox.clients.files.formats import COMPRESSED, RATES, nearest_rate
from evenvox.engine.errors import SpeechError

Format = Annotated[
    Literal["mp3", "opus", "aac", "flac", "wav", "pcm", "pcm_f32le", "mulaw", "alaw"],
    Field(description="mp3, opus, aac, flac, wav, pcm, pcm_f32le, mulaw or alaw"),
]
MP3_KILOBITS = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 192, 224, 256, 320)


def require_pyav(audio_format: str) -> None:
    try:
        if audio_format in COMPRESSED:
            import_module("av")
    except ImportError as error:
        message = f"{audio_format} needs PyAV, which is not installed: ask for wav or pcm, or install av"
        raise SpeechError("invalid_request", message) from error


def check_bit_rate(audio_format: Format, sample_rate: int, bit_rate: int | None) -> None:
    """FFmpeg would take the nearest that it can do, and say nothing."""
    if bit_rate is None:
        return
    rate = nearest_rate(KINDS[audio_format].rates, sample_rate)
    if audio_format == "mp3":
        least, most = (32, 320) if rate >= 32_000 else (8, 160) if rate >= 16_000 else (8, 64)
        steps = [1000 * step for step in MP3_KILOBITS if least <= step <= most and (step, most) != (144, 320)]
        is_allowed, allowed = bit_rate in steps, f"one of {', '.join(map(str, steps))}"
    elif audio_format in ("opus", "aac"):
        most = 256_000 if audio_format == "opus" else 6 * rate
        is_allowed, allowed = 4000 <= bit_rate <= most, f"from 4000 to {most}"
    else:
        is_allowed, allowed = False, "left out"
    if not is_allowed:
        raise SpeechError("invalid_request", f"bit_rate must be {allowed} for {audio_format} at {rate} Hz", "bit_rate")


class FormatKind(NamedTuple):
    media_type: str
    rates: tuple[int, ...] = ()
    """Empty if any rate will do."""
    default_rate: int | None = None
    """None for the model's."""

    def rate_for(self, asked: int | None, native: int) -> int:
        return nearest_rate(self.rates, asked or self.default_rate or native)


KINDS: dict[Format, FormatKind] = {
    "mp3": FormatKind("audio/mpeg", RATES["mp3"]),
    "opus": FormatKind("audio/ogg", RATES["opus"]),
    "aac": FormatKind("audio/aac", RATES["aac"]),
    "flac": FormatKind("audio/flac"),
    "wav": FormatKind("audio/wav"),
    "pcm": FormatKind("audio/pcm"),
    "pcm_f32le": FormatKind("application/octet-stream"),
    "mulaw": FormatKind("audio/PCMU", default_rate=8000),
    "alaw": FormatKind("audio/PCMA", default_rate=8000),
}
