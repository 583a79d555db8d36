"""Which format an extension names, and the sample rates that each can carry."""

from collections.abc import Sequence
from pathlib import Path

MPEG_RATES = (8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000)
RATES = {"mp3": MPEG_RATES, "aac": MPEG_RATES, "m4a": MPEG_RATES, "opus": (8000, 12000, 16000, 24000, 48000)}
"""The others carry any."""

COMPRESSED = ("mp3", "opus", "aac", "m4a", "flac")
"""PyAV writes these."""

USUAL_EXTENSIONS = {
    ".wav": "wav", ".flac": "flac", ".mp3": "mp3", ".ogg": "opus", ".opus": "opus", ".aac": "aac",
    ".m4a": "m4a", ".m4b": "m4a", ".pcm": "pcm",
}  # fmt: skip

_MPEG1_KBPS = (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
_MPEG2_KBPS = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)


def format_of(path: Path) -> str:
    """The rarer formats go by libsndfile's names, in capitals. Raises `ValueError` if the extension names none."""
    extension = path.suffix.lower()
    if extension in USUAL_EXTENSIONS:
        return USUAL_EXTENSIONS[extension]
    import soundfile

    name = "OGG" if extension == ".oga" else extension[1:].upper()
    if name not in soundfile.available_formats().keys() - {"RAW", "SD2"}:  # neither says all in one file
        usual = ", ".join(USUAL_EXTENSIONS)
        raise ValueError(f"cannot write {path}: its extension must be {usual} or one of libsndfile's, such as .aiff")
    return name


def kilobit_rates(audio_format: str, sample_rate: int) -> Sequence[int]:
    """Those that its encoder keeps to. It would take the nearest to any other, and say nothing."""
    match audio_format:
        case "mp3":
            return _MPEG1_KBPS if sample_rate >= 32000 else _MPEG2_KBPS[: None if sample_rate >= 16000 else 8]
        case "aac" | "m4a":
            return range(16, 6 * sample_rate // 1000 + 1)
        case "opus":
            return range(6, 257)
    return ()


def nearest_rate(rates: tuple[int, ...], wanted: int) -> int:
    """The lowest of a format's `rates` that loses nothing. With none given, any will do."""
    return next((rate for rate in rates if rate >= wanted), max(rates, default=wanted))
