"""Whisper as a listener."""

from functools import cache

import jiwer
import soxr

from support.signals import samples

_RATE = 16_000
_WORDS = jiwer.Compose(
    [jiwer.ToLowerCase(), jiwer.RemovePunctuation(), jiwer.Strip(), jiwer.ReduceToListOfListOfWords()]
)


@cache
def _whisper():
    from transformers import WhisperForConditionalGeneration, WhisperProcessor

    name = "openai/whisper-base"
    return WhisperProcessor.from_pretrained(name), WhisperForConditionalGeneration.from_pretrained(name)


def transcribe(pcm, sample_rate):
    """Up to 30 seconds of English."""
    processor, model = _whisper()
    audio = soxr.resample(samples(pcm), sample_rate, _RATE)
    inputs = processor(audio, sampling_rate=_RATE, return_tensors="pt", return_attention_mask=True)
    return processor.batch_decode(model.generate(**inputs, language="en"), skip_special_tokens=True)[0]


def word_error_rate(text, transcript):
    return jiwer.wer(text, transcript, _WORDS, _WORDS)
