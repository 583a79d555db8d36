"""Which format an extension names, and the sample rates that each can carry."""

from pathlib import Path

MPEG_RATES = (8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000)
RATES = {"mp3": MPEG_RATES, "aac": MPEG_RATES, "opus": (8000, 12000, 16000, 24000, 48000)}
"""The others carry any."""

COMPRESSED = ("mp3", "opus", "aac", "flac")
"""PyAV writes these."""

USUAL_EXTENSIONS = {
    ".wav": "wav", ".flac": "flac", ".mp3": "mp3", ".ogg": "opus", ".opus": "opus", ".aac": "aac", ".pcm": "pcm"
}  # fmt: skip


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


def nearest_rate(rates: tuple[int, ...], wanted: int) -> int:
    """The lowest of a format's `rates` that loses nothing. With none given, any will do."""
    return next((rate for rate in rates if rate >= wanted), max(rates, default=wanted))
