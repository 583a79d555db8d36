"""Voices and models in ElevenLabs' shape."""

from typing import Annotated, Literal

from fastapi import APIRouter, Request
from fastapi.routing import APIRoute
from msgspec import Meta, Struct
from pydantic import BaseModel
from starlette.routing import Match
from starlette.types import Scope

from evenvox.engine.frontend.catalog import code_of
from evenvox.engine.models.card import Card
from evenvox.engine.options import MAX_TEXT_CHARS
from evenvox.server.routes.elevenlabs.fields import VOICE_PARAMETER, ElevenLabsError, http_error, served_voice
from evenvox.server.web.connections.callers import Caller
from evenvox.server.web.connections.requests import options_of
from evenvox.server.web.connections.vendors import documented_query, read_query

router = APIRouter()


class ElevenLabsVoice(BaseModel):
    voice_id: str
    name: str
    category: Literal["premade"] = "premade"
    labels: dict[str, str]
    high_quality_base_model_ids: list[str]


class ElevenLabsVoices(BaseModel):
    voices: list[ElevenLabsVoice]


class ElevenLabsVoicePage(ElevenLabsVoices):
    has_more: bool
    total_count: int
    next_page_token: str | None


class Search(Struct):
    search: Annotated[str, Meta(description="a part of the id")] = ""
    page_size: Annotated[int, Meta(ge=1, description="how many to list; by default all")] | None = None
    next_page_token: Annotated[int, Meta(ge=0, description="from the page before")] = 0


def _voice(name: str, card: Card) -> ElevenLabsVoice:
    labels = {"language": card.language_of(name)}
    return ElevenLabsVoice(voice_id=name, name=name, labels=labels, high_quality_base_model_ids=[card.id])


@router.get("/v1/voices")
async def list_voices(request: Request) -> ElevenLabsVoices:
    """Every model's voices, in ElevenLabs' shape."""
    return ElevenLabsVoices(voices=[_voice(*each) for each in Caller.of(request).catalog.voices()])


@router.get("/v2/voices", openapi_extra=documented_query(Search))
async def search_voices(request: Request) -> ElevenLabsVoicePage:
    """A page of the voices, in ElevenLabs' shape."""
    request.state.error_shape = http_error
    query, ids = read_query(Search, request), request.query_params.getlist("voice_ids")
    part, voices = query.search.casefold(), Caller.of(request).catalog.voices()
    found = [(name, card) for name, card in voices if part in name.casefold() and (not ids or name in ids)]
    end = query.next_page_token + (query.page_size or len(found))
    return ElevenLabsVoicePage(
        voices=[_voice(*each) for each in found[query.next_page_token : end]],
        has_more=end < len(found),
        total_count=len(found),
        next_page_token=str(end) if end < len(found) else None,
    )


@router.get(
    "/v1/voices/{voice_id}",
    openapi_extra={"parameters": [VOICE_PARAMETER]},
    responses={404: {"model": ElevenLabsError, "description": "unknown_voice"}},
)
async def get_voice(request: Request) -> ElevenLabsVoice:
    """The voice that an id stands for, in ElevenLabs' shape."""
    request.state.error_shape = http_error
    catalog = Caller.of(request).catalog
    card, name = catalog.find_voice(options_of(voice=served_voice(request.path_params["voice_id"], catalog)))
    return _voice(name, card)


async def list_models(request: Request) -> list[dict[str, object]]:
    return [
        {
            "model_id": card.id,
            "name": card.id,
            "can_do_text_to_speech": True,
            "maximum_text_length_per_request": MAX_TEXT_CHARS,
            "languages": [
                {"language_id": code, "name": code}
                for code in dict.fromkeys(code_of(card.language_of(voice)) for voice in card.voices)
            ],
        }
        for card in Caller.of(request).catalog.cards.values()
    ]


class ForElevenLabsClients(APIRoute):
    """For a path that is OpenAI's too. Only ElevenLabs' clients send its key's header."""

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        is_theirs = any(name == b"xi-api-key" for name, _ in scope["headers"])
        return super().matches(scope) if is_theirs else (Match.NONE, {})


router.add_api_route("/v1/models", list_models, include_in_schema=False, route_class_override=ForElevenLabsClients)
