"""The formats on offer, and the sample rates that each can carry."""

from importlib import import_module
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from evenvox.clients.files.formats import COMPRESSED, RATES, kilobit_rates, nearest_rate
from evenvox.engine.errors import SpeechError

Format = Annotated[
    Literal["mp3", "opus", "aac", "flac", "wav", "pcm", "pcm_f32le", "mulaw", "alaw"],
    Field(description="mp3, opus, aac, flac, wav, pcm, pcm_f32le, mulaw or alaw"),
]


def require_pyav(audio_format: str) -> None:
    try:
        if audio_format in COMPRESSED:
            import_module("av")
    except ImportError as error:
        message = f"{audio_format} needs PyAV, which is not installed: ask for wav or pcm, or install av"
        raise SpeechError("invalid_request", message) from error


def check_bit_rate(audio_format: Format, sample_rate: int, bit_rate: int | None) -> None:
    rate = nearest_rate(KINDS[audio_format].rates, sample_rate)
    kilobits = kilobit_rates(audio_format, rate)
    if bit_rate is None or (bit_rate % 1000 == 0 and bit_rate // 1000 in kilobits):
        return
    if isinstance(kilobits, range):
        allowed = f"whole thousands from {kilobits[0]}000 to {kilobits[-1]}000"
    else:
        allowed = " or ".join(f"{each}000" for each in kilobits) or "left out"
    raise SpeechError("invalid_request", f"for {audio_format} at {rate} Hz, bit_rate must be {allowed}", "bit_rate")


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
