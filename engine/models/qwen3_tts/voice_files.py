"""The voices that Base clones from a user's folder: recordings, with or without transcripts."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save

from evenvox.engine.errors import SetupError
from evenvox.engine.models import Source
from evenvox.engine.models.common import cache, recordings
from evenvox.engine.models.common.recordings import RECORDINGS, TEXT, blaming_voice, is_kind
from evenvox.engine.models.qwen3_tts.checkpoint import Checkpoint
from evenvox.engine.models.qwen3_tts.details import SAMPLE_RATE
from evenvox.engine.models.qwen3_tts.tokenizer import Tokenizer
from evenvox.engine.models.qwen3_tts.voice import (
    CLOSING_SILENCE_SECONDS,
    MAX_TRANSCRIPT_TOKENS,
    MAX_VOICE_SECONDS,
    MIN_VOICE_SECONDS,
    Voice,
)
from evenvox.engine.text.characters import has_speech

Encoder = Callable[[NDArray[np.float32], Checkpoint], NDArray[Any]]


def recorded_voices(source: Source) -> dict[str, list[Path]]:
    """Each one's files, with the recording first. A text file alone belongs to another model."""
    by_name: dict[str, list[Path]] = {}
    for name, path in recordings.voice_files(source.voices, (TEXT, *RECORDINGS)) if source.voices else ():
        by_name.setdefault(name, []).insert(1 if is_kind(path, TEXT) else 0, path)
    return {name: files for name, files in by_name.items() if is_kind(files[0], *RECORDINGS)}


def cloned_voices(source: Source, checkpoint: Checkpoint, tokenizer: Tokenizer) -> dict[str, Voice]:
    """Only the first process to ask encodes them, which takes torch."""
    recorded = recorded_voices(source)
    names = sorted(recorded, key=lambda name: name != "default")
    if voices := {name: _voice(recorded[name], checkpoint, tokenizer) for name in names} or checkpoint.spare_voices():
        return voices
    raise SetupError("a Base checkpoint of Qwen3-TTS has no voices of its own: put a recording in --voices FOLDER")


def _voice(files: list[Path], checkpoint: Checkpoint, tokenizer: Tokenizer) -> Voice:
    match files:
        case [recording]:
            return Voice(vector=_encoded(recording, _vector, checkpoint))
        case [recording, transcript] if is_kind(transcript, TEXT):
            with blaming_voice(transcript):
                tokens = tokenizer(text := " ".join(recordings.read_text(transcript).split()))
                recordings.check_transcript(has_speech(text), len(tokens), MAX_TRANSCRIPT_TOKENS)
            vector, codes = (_encoded(recording, encoder, checkpoint) for encoder in (_vector, _codes))
            return Voice(vector=vector, transcript=tokens, codes=codes)
    raise recordings.same_name(files)


def _encoded(recording: Path, encoder: Encoder, checkpoint: Checkpoint) -> bytes:
    def make() -> bytes:
        samples = recordings.read_samples(recording, SAMPLE_RATE, MIN_VOICE_SECONDS, MAX_VOICE_SECONDS)
        return save({"encoded": np.ascontiguousarray(encoder(samples, checkpoint))})

    weights = hashlib.sha256(checkpoint.identity().encode()).hexdigest()[:16]
    with blaming_voice(recording):
        made = cache.derived("qwen3-tts-1/recordings", [recording], make, weights + encoder.__name__)
    return load_file(made)["encoded"].tobytes()


def _vector(samples: NDArray[np.float32], checkpoint: Checkpoint) -> NDArray[np.float32]:
    from evenvox.engine.models.qwen3_tts.speaker_encoder import speaker_vector

    return speaker_vector(samples, checkpoint.config, checkpoint.tensors("speaker_encoder"))


def _codes(samples: NDArray[np.float32], checkpoint: Checkpoint) -> NDArray[np.int16]:
    from evenvox.engine.models.qwen3_tts.codec_encoder import reference_codes

    closed = np.pad(samples, (0, round(CLOSING_SILENCE_SECONDS * SAMPLE_RATE)))
    return reference_codes(closed, checkpoint.config, checkpoint.tensors("codec_encoder"))
