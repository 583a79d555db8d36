from types import SimpleNamespace

import pytest

from evenvox.engine.errors import SpeechError
from evenvox.engine.frontend.catalog import Catalog
from evenvox.engine.options import Options


def card(model_id, *voices):
    def narrator(voice, _):
        return SimpleNamespace(voice=voice, phrases=lambda _: [])

    return SimpleNamespace(
        id=model_id, language_of=lambda _: "en", voices=voices, has_voice=voices.__contains__, narrator=narrator
    )


def chosen(model, voice):
    catalog = Catalog([card("first", "ann", "bob"), card("kokoro", "af_heart", "af_alloy"), card("sonic-x", "sage")])
    found, narrator = catalog.choose(Options(model=model, voice=voice))
    return found.id, narrator.voice


@pytest.mark.parametrize(
    "model", ["tts-1", "tts-1-hd", "gpt-4o-mini-tts", "gpt-4o-mini-tts-2025-12-15", "gpt-realtime", "sonic", "sonic-3"]
)
def test_a_vendors_model_name_means_any_model(model):
    assert chosen(model, None) == ("first", "ann")
    assert chosen(model, "af_heart") == ("kokoro", "af_heart")


def test_openais_voice_is_its_namesake_or_else_the_models_default():
    assert chosen("tts-1", "alloy") == ("kokoro", "af_alloy")
    assert chosen("first", "alloy") == chosen("tts-1", "shimmer") == chosen(None, "nova") == ("first", "ann")
    assert chosen("kokoro", "shimmer") == ("kokoro", "af_heart")


def test_a_served_name_wins_over_an_alias():
    assert chosen("sonic-x", None) == chosen("tts-1", "sage") == ("sonic-x", "sage")


@pytest.mark.parametrize(("model", "voice", "param"), [("tts-10", "ann", "model"), ("tts-1", "aloy", "voice")])
def test_any_other_name_is_an_error(model, voice, param):
    with pytest.raises(SpeechError) as raised:
        chosen(model, voice)
    assert raised.value.code == f"unknown_{param}"
