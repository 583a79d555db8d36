"""The model for a voice that is named alone."""

import re
from contextlib import suppress

from evenvox.engine.errors import SetupError
from evenvox.engine.frontend.catalog import OPENAI_VOICES
from evenvox.engine.models import DEFAULT_SPEC
from evenvox.engine.models.piper import store
from evenvox.engine.models.piper.names import parts_of, unknown_voice

_WEIGHT = re.compile(r"\([^()]*\)$")


def model_for(voice: str | None, folder: str | None) -> str:
    """As `--model` takes it. Downloads no model, and raises a `SetupError` with the nearest names if there is none."""
    if voice is None:
        return DEFAULT_SPEC
    stem = voice.partition(":")[0]  # less any speaker
    models: dict[str, str] = {}
    problem = None
    if folder is not None:
        from evenvox.server.commands.directory.given import given_voices

        entries, problems = given_voices(folder)
        models = {entry.voice: entry.model for entry in reversed(entries)}
        problem = next((each for path, each in problems.items() if path.stem == stem), None)
    if model := models.get(voice) or models.get(stem):
        return model
    if parts_of(stem):
        return f"piper:{stem}"
    if voice in OPENAI_VOICES:
        return DEFAULT_SPEC
    try:
        return "chattts" if stem == "seed" else _published_model(voice, models)
    except SetupError as error:
        raise SetupError(problem or str(error)) from None


def _published_model(voice: str, given: dict[str, str]) -> str:
    from evenvox.server.commands.directory.published import other_voices, piper_voices

    # Somebody who asks for `default` hardly means ChatTTS's, whose licence is not for everyone.
    models = {entry.voice: entry.model for entry in other_voices() if entry.voice not in ("", "default")} | given
    if models.get(voice.lower()) == "qwen3-tts":  # its makers write its presets with capitals
        return "qwen3-tts"
    blended = [_WEIGHT.sub("", term.strip()).strip() for term in voice.split("+")]
    if not (strangers := [name for name in blended if models.get(name) != "kokoro"]):
        return "kokoro"
    if len(blended) > 1:
        raise unknown_voice(strangers[0], [name for name in models if models[name] == "kokoro"], "Kokoro")
    catalogue = []
    with suppress(SetupError):
        catalogue = store.read_catalogue()
    raise unknown_voice(voice, [*models, *(entry.voice for entry in piper_voices(catalogue))], "Evenvox")
