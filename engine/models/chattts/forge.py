"""Speech-AI-Forge's speaker files."""

import base64
import json
from typing import Any, NamedTuple

import numpy as np

from evenvox.engine.models.chattts.speakers import Vector
from evenvox.engine.models.common.checkpoints import BadData, parsing

SUFFIX = ".spkv1.json"


class Speaker(NamedTuple):
    name: str
    """What Forge's clients call it. It may be empty."""
    vector: Vector


def read_speaker(text: str) -> Speaker | None:
    """None if it has nothing for ChatTTS: the same files hold other models' speakers."""
    try:
        file = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadData(f"it is not JSON: {error}") from error
    name, tokens = _at(file, "data", "meta", "data", "name"), _at(file, "data", "token")
    for token in tokens if isinstance(tokens, list) else ():
        encoded = _at(token, "data", "tokens", 0, "data")
        if _at(token, "data", "model_id") == "chat-tts" and isinstance(encoded, str):
            with parsing(ValueError, cause="its chat-tts vector is damaged"):
                vector = np.frombuffer(base64.b64decode(encoded), "<f4")
            return Speaker(name.strip() if isinstance(name, str) else "", vector)
    return None


def _at(value: Any, *keys: str | int) -> Any:
    try:
        for key in keys:
            value = value[key]
    except (LookupError, TypeError):
        return None
    return value
