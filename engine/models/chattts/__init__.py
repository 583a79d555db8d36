"""ChatTTS: a Llama decoder that writes audio codes, and a vocoder that reads its hidden states."""

from evenvox.engine.models.chattts.card import ChatTtsCard as open_card
from evenvox.engine.models.chattts.store import prepare

__all__ = ["open_card", "prepare"]
