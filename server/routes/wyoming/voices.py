"""Voices under the names and languages that wyoming-piper gives them, so that its users' automations go on working."""

import re
from functools import lru_cache
from typing import Any

from babel.core import get_global
from msgspec import Struct

from evenvox.engine.frontend.catalog import Catalog, code_of
from evenvox.engine.models.card import Card
from evenvox.engine.models.piper.names import parts_of
from evenvox.engine.options import Options
from evenvox.server.web.connections.requests import options_of

_ATTRIBUTION = {"name": "Evenvox", "url": ""}
# The other names from before Piper 1.0 follow from today's.
_RENAMED = {
    "da-nst_talesyntese-medium": "da_DK-talesyntese-medium",
    "it-riccardo_fasol-x-low": "it_IT-riccardo-x_low",
    "ru-irinia-medium": "ru_RU-irina-medium",
    "vi-25hours-single-low": "vi_VN-25hours_single-low",
}
_REGIONS = {"pt": "PT"}  # espeak's plain Portuguese is not the likeliest one


class Voice(Struct):
    """As a request names it."""

    name: str | None = None
    speaker: str | int | None = None
    language: str | None = None

    def options(self, catalog: Catalog) -> Options:
        name = self.name and _current_name(self.name, catalog)
        if self.speaker is not None and self.speaker != "":
            name = _with_speaker(name or next(iter(catalog.cards)), self.speaker, catalog)
        return catalog.with_language_as_hint(options_of(voice=name, language=self.language))


def _current_name(name: str, catalog: Catalog) -> str:
    """For `en-us-amy-low` or `de-eva_k-x-low`. A served name always wins."""
    if any(card.has_voice(name) for card in catalog.cards.values()):
        return name
    for model in catalog.cards:
        if parts := parts_of(model):
            rest = f"{parts.speaker}-{parts.quality.replace('_', '-')}"
            if name in (f"{parts.language}-{rest}", f"{parts.tag}-{rest}"):
                return model
    return _RENAMED.get(name, name)


def _with_speaker(name: str, speaker: str | int, catalog: Catalog) -> str:
    """Some speakers' names are other speakers' numbers. So text is first taken as a name, and a number as a number."""
    speakers = catalog.cards[name].speakers if name in catalog.cards else {}
    if not speakers and str(speaker) == "0":
        return name
    if speaker not in speakers:
        speaker = next((each for each, number in speakers.items() if str(number) == str(speaker)), speaker)
    return f"{name}:{speaker}"


def describe(catalog: Catalog) -> dict[str, Any]:
    voices = [voice for card in catalog.cards.values() for voice in _voices_of(card)]
    program = _artifact("Evenvox", "Streaming text to speech")
    return {"tts": [program | {"voices": voices, "supports_synthesize_streaming": True}]}


def _voices_of(card: Card) -> list[dict[str, Any]]:
    """Home Assistant's settings ignore `speakers`, so those of an installed voice are voices too."""
    speakers = {card.id: [{"name": name} for name in card.speakers] or None}
    return [
        _artifact(voice, card.title_of(voice))
        | {"languages": _languages(voice, card.language_of(voice)), "speakers": speakers.get(voice)}
        for voice in card.voices
    ]


def _artifact(name: str, description: str) -> dict[str, Any]:
    """Home Assistant hides what is not `installed`, so a voice that is fetched at first use says that it is."""
    return {"name": name, "description": description, "attribution": _ATTRIBUTION, "installed": True, "version": None}


@lru_cache(maxsize=4096)
def _languages(voice: str, tag: str) -> tuple[str, ...]:
    """`en_GB`, which an automation must match exactly, and `en`, under which Home Assistant offers every region."""
    if parts := parts_of(voice):
        return f"{parts.language}_{parts.region}", parts.language
    code = code_of(tag)
    if named := re.match(r"[a-z]+-([a-z]{2}|\d{3})\b", tag):
        return f"{code}_{named[1].upper()}", code
    likeliest = get_global("likely_subtags").get(code, "").rpartition("_")[2]
    return (f"{code}_{_REGIONS.get(code, likeliest)}", code) if likeliest else (code,)
