"""A reference recording as the codes of a voice prompt."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save

from evenvox.engine.models.chattts.checkpoint import Checkpoint
from evenvox.engine.models.chattts.details import SAMPLE_RATE
from evenvox.engine.models.chattts.voice import MAX_VOICE_SECONDS, MIN_VOICE_SECONDS
from evenvox.engine.models.common import cache
from evenvox.engine.models.common.checkpoints import BadData


def recording_codes(path: Path, checkpoint: Checkpoint) -> bytes:
    """As `Details.voice_codes`."""
    made = cache.derived("chattts-2/recordings", [path, *checkpoint.files("dvae")], lambda: _encode(path, checkpoint))
    return load_file(made)["codes"].tobytes()


def _encode(path: Path, checkpoint: Checkpoint) -> bytes:
    from evenvox.engine.models.chattts.encoder import encode

    return save({"codes": encode(_samples(path), checkpoint.tensors("dvae"))})


def _samples(path: Path) -> NDArray[np.float32]:
    """Mono, at the model's rate."""
    import soundfile
    import soxr

    try:
        with soundfile.SoundFile(path) as file:
            rate = file.samplerate
            channels = file.read(MAX_VOICE_SECONDS * rate + 1, dtype="float32", always_2d=True)
    except soundfile.LibsndfileError as error:
        raise BadData(f"it is not WAV, FLAC, MP3 or Ogg audio: {error.error_string.rstrip('.')}") from error
    if not MIN_VOICE_SECONDS * rate <= len(channels) <= MAX_VOICE_SECONDS * rate:
        fault = "short" if len(channels) < MIN_VOICE_SECONDS * rate else "long"
        raise BadData(f"it is too {fault}: a recording must last {MIN_VOICE_SECONDS} to {MAX_VOICE_SECONDS} seconds")
    samples: NDArray[np.float32] = channels.mean(axis=1)
    if not samples.any() or not np.isfinite(samples).all():
        raise BadData("it is silent, or its samples are not numbers")
    return samples if rate == SAMPLE_RATE else soxr.resample(samples, rate, SAMPLE_RATE)
