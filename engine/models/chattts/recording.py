"""A reference recording as the codes of a voice prompt."""

import logging
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save

from evenvox.engine.models import Source
from evenvox.engine.models.chattts.details import SAMPLE_RATE
from evenvox.engine.models.chattts.files import CACHE_FORMAT, check_part, load_part, reading
from evenvox.engine.models.chattts.layout import PART_FILES
from evenvox.engine.models.chattts.voice import MAX_VOICE_SECONDS, MIN_VOICE_SECONDS
from evenvox.engine.models.common import cache

log = logging.getLogger(__name__)


def recording_codes(path: Path, source: Source) -> bytes:
    """As `Details.voice_codes`. Raises ValueError for a recording that cannot be used."""
    target = cache.location(CACHE_FORMAT, "recordings", _encoder_key(source), cache.key(path))
    return load_file(cache.filled(target, lambda: _encode(path, source)))["codes"].tobytes()


def _encoder_key(source: Source) -> str:
    if source.seeded:
        return "seeded"
    with reading(source, PART_FILES["dvae"]) as path:
        return cache.key(path)


def _encode(path: Path, source: Source) -> bytes:
    from evenvox.engine.models.chattts.encoder import encode

    samples = _samples(path)
    if not source.seeded:
        check_part(source, "dvae")
    log.info("Encoding the voice in %s", path.name)
    return save({"codes": encode(samples, load_part(source, "dvae"))})


def _samples(path: Path) -> NDArray[np.float32]:
    """Mono, at the model's rate."""
    import soundfile
    import soxr

    try:
        with soundfile.SoundFile(path) as file:
            rate = file.samplerate
            channels = file.read(MAX_VOICE_SECONDS * rate + 1, dtype="float32", always_2d=True)
    except soundfile.LibsndfileError as error:
        raise ValueError(f"it is not WAV, FLAC, MP3 or Ogg audio ({error.error_string.rstrip('.')})") from error
    if not MIN_VOICE_SECONDS * rate <= len(channels) <= MAX_VOICE_SECONDS * rate:
        fault = "short" if len(channels) < MIN_VOICE_SECONDS * rate else "long"
        raise ValueError(f"it is too {fault}: a recording must last {MIN_VOICE_SECONDS} to {MAX_VOICE_SECONDS} seconds")
    samples: NDArray[np.float32] = channels.mean(axis=1)
    if not samples.any() or not np.isfinite(samples).all():
        raise ValueError("it is silent, or its samples are not numbers")
    return samples if rate == SAMPLE_RATE else soxr.resample(samples, rate, SAMPLE_RATE)
