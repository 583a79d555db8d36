"""Health, metrics and the listings."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse, PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel, Field

from evenvox.engine.frontend.pool import Status
from evenvox.engine.metrics import LOAD
from evenvox.server.routes.uploads import recordings_on
from evenvox.server.web.connections.service import Service

router = APIRouter()


class Health(BaseModel):
    status: Status


class Model(BaseModel):
    id: str
    object: Literal["model"] = "model"
    created: int = 0
    owned_by: str = "evenvox"


class Models(BaseModel):
    object: Literal["list"] = "list"
    data: list[Model]


class AudioModels(BaseModel):
    models: list[Model]


class Voice(BaseModel):
    id: str
    name: str = Field(description="for people to read; a request gives the id")
    model: str
    language: str
    sample_rate: int
    installed: bool = Field(description="false for one that is fetched when it is first asked to speak")
    removable: bool = Field(description="whether DELETE takes it")


class Voices(BaseModel):
    voices: list[Voice]
    uploads: bool = Field(description="whether POST adds one")


@router.get("/health", response_model=Health, responses={503: {"model": Health, "description": "Cannot speak"}})
async def health(request: Request) -> Response:
    """200 while a worker can speak and the server is not shutting down, otherwise 503."""
    service = Service.of(request)
    status = service.front_end.pool.status
    return JSONResponse({"status": status}, 200 if status == "ok" else 503, {"X-Device": service.device})


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(request: Request) -> Response:
    """Prometheus metrics, added up over all processes."""
    for kind, share in Service.of(request).front_end.load().items():
        LOAD.labels(kind).set(share)
    return Response(request.state.totals.as_text(), media_type=CONTENT_TYPE_LATEST)


@router.get("/v1/models")
async def models(request: Request) -> Models:
    """The models, in OpenAI's shape."""
    return Models(data=[Model(id=model_id) for model_id in Service.of(request).front_end.catalog.cards])


@router.get("/v1/audio/models")
async def audio_models(request: Request) -> AudioModels:
    """The models, where Open WebUI looks for them."""
    return AudioModels(models=(await models(request)).data)


@router.get("/v1/audio/voices")
async def voices(request: Request) -> Voices:
    """Every model's voices. The first is the default."""
    service = Service.of(request)
    recordings = recordings_on(service.front_end.follower.shelf) if service.allows_uploads else {}
    listed = [
        Voice(
            id=voice,
            name=card.title_of(voice),
            model=card.id,
            language=card.language_of(voice),
            sample_rate=card.sample_rate,
            installed=card.is_installed,
            removable=card.clones and voice in recordings,
        )
        for voice, card in service.front_end.catalog.voices()
    ]
    return Voices(voices=listed, uploads=service.allows_uploads)
