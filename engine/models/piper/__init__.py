"""Piper voices: VITS (Kim et al., 2021) on espeak phonemes."""

from evenvox.engine.models.piper.card import PiperCard as open_card
from evenvox.engine.models.piper.store import prepare

__all__ = ["open_card", "prepare"]
