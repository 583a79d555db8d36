"""Recordings in `--voices` and their transcripts, for the families that clone a voice."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from evenvox.engine.models.common import cache
from evenvox.engine.models.common.checkpoints import BadData
from evenvox.engine.paths import cache_dir

RECORDINGS = (".wav", ".flac", ".mp3", ".ogg")
TEXT = ".txt"


def encoded(recording: Path, kind: str, encoder: str, make: Callable[[], bytes]) -> Path:
    """What `make` makes of it, cached where `encodings_of` finds it. `encoder` must change with the weights."""
    return cache.derived(f"{kind}/recordings", [recording], make, encoder)


def encodings_of(recording: Path) -> list[Path]:
    """The folders with what any model has made of it."""
    return list(cache_dir().glob(f"*/recordings/{cache.key_of([recording])}"))


def read_text(path: Path) -> str:
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text:
        raise BadData("it is not UTF-8 text: save it as UTF-8")
    return text


def check_transcript(has_words: bool, tokens: int, max_tokens: int) -> None:
    if not has_words:
        raise BadData("it has no words: write what is said in the recording")
    if tokens > max_tokens:
        raise BadData(f"it has {tokens} tokens, and the limit is {max_tokens}: use a shorter recording")


def read_samples(path: Path, sample_rate: int, min_seconds: int, max_seconds: int) -> NDArray[np.float32]:
    """Mono, at `sample_rate`."""
    import soundfile
    import soxr

    try:
        with soundfile.SoundFile(path) as file:
            rate = file.samplerate
            channels = file.read(max_seconds * rate + 1, dtype="float32", always_2d=True)
    except soundfile.LibsndfileError as error:
        raise BadData(f"it is not WAV, FLAC, MP3 or Ogg audio: {error.error_string.rstrip('.')}") from error
    if not min_seconds * rate <= len(channels) <= max_seconds * rate:
        fault = "short" if len(channels) < min_seconds * rate else "long"
        raise BadData(f"it is too {fault}: a recording must last {min_seconds} to {max_seconds} seconds")
    samples: NDArray[np.float32] = channels.mean(axis=1)
    if not samples.any() or not np.isfinite(samples).all():
        raise BadData("it is silent, or its samples are not numbers")
    return samples if rate == sample_rate else soxr.resample(samples, rate, sample_rate)
