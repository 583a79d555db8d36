"""A reference recording as the codes of a voice prompt."""

from functools import lru_cache
from pathlib import Path

from safetensors.numpy import load_file, save

from evenvox.engine.models import Stamp
from evenvox.engine.models.chattts.checkpoint import Checkpoint
from evenvox.engine.models.chattts.details import SAMPLE_RATE
from evenvox.engine.models.chattts.voice import MAX_VOICE_SECONDS, MIN_VOICE_SECONDS
from evenvox.engine.models.common import cache
from evenvox.engine.models.common.recordings import encoded, read_samples


def recording_codes(path: Path, checkpoint: Checkpoint) -> bytes:
    """As `Details.voice_codes`."""
    weights = _key_of(tuple(map(Stamp.of, checkpoint.files("dvae"))))
    made = encoded(path, "chattts-2", weights, lambda: _encode(path, checkpoint))
    return load_file(made)["codes"].tobytes()


@lru_cache(maxsize=4)
def _key_of(weights: tuple[Stamp, ...]) -> str:
    """They are read once, and not for each recording."""
    return cache.key_of([stamp.path for stamp in weights])


def _encode(path: Path, checkpoint: Checkpoint) -> bytes:
    from evenvox.engine.models.chattts.encoder import encode

    samples = read_samples(path, SAMPLE_RATE, MIN_VOICE_SECONDS, MAX_VOICE_SECONDS)
    return save({"codes": encode(samples, checkpoint.tensors("dvae"))})
