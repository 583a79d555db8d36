"""Qwen3-TTS: a talker that writes a frame's first code, a predictor that adds the rest, and a causal codec."""

from evenvox.engine.models import Family
from evenvox.engine.models.qwen3_tts.options import InstructedOptions

FAMILY = Family(
    f"{__name__}.store:prepare",
    f"{__name__}.card:Qwen3TtsCard",
    InstructedOptions,
    quantises=True,
    voices=f"{__name__}.voice_files:cloned_voices",
    wrecked_by=("int4 weights",),
)
