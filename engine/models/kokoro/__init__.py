"""Kokoro-82M: StyleTTS 2 (Li et al., 2023) without diffusion, on espeak phonemes."""

from evenvox.engine.models.kokoro.card import KokoroCard as open_card
from evenvox.engine.models.kokoro.store import prepare

__all__ = ["open_card", "prepare"]
