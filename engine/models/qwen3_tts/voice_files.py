"""The voices that Base clones from a user's folder: recordings, with or without transcripts."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save

from evenvox.engine.models import Source
from evenvox.engine.models.common import recordings
from evenvox.engine.models.common.recordings import RECORDINGS, TEXT
from evenvox.engine.models.common.voice_folder import VoiceFolder, blaming_voice, is_kind, same_name
from evenvox.engine.models.qwen3_tts.checkpoint import Checkpoint, open_checkpoint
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


def cloned_voices(source: Source, folder: VoiceFolder, tokenizer: Tokenizer | None = None) -> dict[str, Voice]:
    """Only Base checkpoints clone. A text file alone belongs to another model."""
    if (checkpoint := open_checkpoint(source)).config.kind != "base":
        return {}
    tokenizer = tokenizer or checkpoint.tokenizer()

    def read(_: str, files: list[Path]) -> Voice | None:
        ordered = sorted(files, key=lambda path: is_kind(path, TEXT))
        return _voice(ordered, checkpoint, tokenizer) if is_kind(ordered[0], *RECORDINGS) else None

    voices = folder.read((TEXT, *RECORDINGS), read)
    return dict(sorted(voices.items(), key=lambda item: item[0] != "default"))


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
    raise same_name(files)


def _encoded(recording: Path, encoder: Encoder, checkpoint: Checkpoint) -> bytes:
    def make() -> bytes:
        samples = recordings.read_samples(recording, SAMPLE_RATE, MIN_VOICE_SECONDS, MAX_VOICE_SECONDS)
        return save({"encoded": np.ascontiguousarray(encoder(samples, checkpoint))})

    weights = hashlib.sha256(checkpoint.identity().encode()).hexdigest()[:16]
    with blaming_voice(recording):
        made = recordings.encoded(recording, "qwen3-tts-1", weights + encoder.__name__, make)
    return load_file(made)["encoded"].tobytes()


def _vector(samples: NDArray[np.float32], checkpoint: Checkpoint) -> NDArray[np.float32]:
    from evenvox.engine.models.qwen3_tts.speaker_encoder import speaker_vector

    return speaker_vector(samples, checkpoint.config, checkpoint.tensors("speaker_encoder"))


def _codes(samples: NDArray[np.float32], checkpoint: Checkpoint) -> NDArray[np.int16]:
    from evenvox.engine.models.qwen3_tts.codec_encoder import reference_codes

    closed = np.pad(samples, (0, round(CLOSING_SILENCE_SECONDS * SAMPLE_RATE)))
    return reference_codes(closed, checkpoint.config, checkpoint.tensors("codec_encoder"))
