"""The two encoders of a recording against the makers'."""

import numpy as np
import pytest

from evenvox.engine.models.qwen3_tts.checkpoint import open_checkpoint
from evenvox.engine.models.qwen3_tts.codec_encoder import reference_codes
from evenvox.engine.models.qwen3_tts.speaker_encoder import speaker_vector
from support import qwen3_tts
from support.signals import snr_db


def recording(length):
    """A rising tone in noise, which swells and fades, after a silence."""
    time = np.arange(length) / 24_000
    noise = np.random.default_rng(0).normal(0, 0.1, length)
    return ((0.4 * np.sin(900 * time * (1 + time)) + noise) * np.sin(5 * time) * (time > 0.05)).astype(np.float32)


def encoded(tts, samples):
    codes = tts.model.speech_tokenizer.encode(samples, sr=24_000).audio_codes[0]
    return tts.model.extract_speaker_embedding(samples, 24_000), codes


# The longest is beyond the 250 steps of the window that the makers' version of Mimi ignores.
@pytest.mark.parametrize("length", [2400, 5 * 1920, 11 * 24_000 + 77])
def test_a_recording_gives_the_makers_vector_and_codes(length):
    checkpoint, samples = open_checkpoint(qwen3_tts.source("base")), recording(length)
    vector, codes = qwen3_tts.oracle(qwen3_tts.checkpoint("base"), encoded, samples)
    assert snr_db(speaker_vector(samples, checkpoint.config, checkpoint.tensors("speaker_encoder")), vector) > 90
    np.testing.assert_array_equal(
        reference_codes(samples, checkpoint.config, checkpoint.tensors("codec_encoder")), codes
    )
