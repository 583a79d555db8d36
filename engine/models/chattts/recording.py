"""A reference recording as the codes of a voice prompt."""

from pathlib import Path

from safetensors.numpy import load_file, save

from evenvox.engine.models.chattts.checkpoint import Checkpoint
from evenvox.engine.models.chattts.details import SAMPLE_RATE
from evenvox.engine.models.chattts.voice import MAX_VOICE_SECONDS, MIN_VOICE_SECONDS
from evenvox.engine.models.common import cache
from evenvox.engine.models.common.recordings import read_samples


def recording_codes(path: Path, checkpoint: Checkpoint) -> bytes:
    """As `Details.voice_codes`."""
    made = cache.derived("chattts-2/recordings", [path, *checkpoint.files("dvae")], lambda: _encode(path, checkpoint))
    return load_file(made)["codes"].tobytes()


def _encode(path: Path, checkpoint: Checkpoint) -> bytes:
    from evenvox.engine.models.chattts.encoder import encode

    samples = read_samples(path, SAMPLE_RATE, MIN_VOICE_SECONDS, MAX_VOICE_SECONDS)
    return save({"codes": encode(samples, checkpoint.tensors("dvae"))})
