"""Health, metrics and the listings."""

from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from evenvox.server.service import Service

router = APIRouter()


@router.get("/health")
async def health(request: Request) -> Response:
    """200 once every worker is warmed up, otherwise 503."""
    if Service.of(request).pool.ready.is_set():
        return JSONResponse({"status": "ok"})
    return JSONResponse({"status": "warming_up"}, 503)


@router.get("/metrics")
async def metrics() -> Response:
    """Prometheus metrics, added up over all processes."""
    registry = CollectorRegistry()
    MultiProcessCollector(registry)
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


@router.get("/v1/models")
async def models(request: Request) -> dict[str, Any]:
    cards = Service.of(request).catalog.cards
    data = [{"id": model_id, "object": "model", "created": 0, "owned_by": "evenvox"} for model_id in cards]
    return {"object": "list", "data": data}


@router.get("/v1/audio/voices")
async def voices(request: Request) -> dict[str, Any]:
    listed = [
        {"id": voice, "name": voice, "model": card.id, "language": card.language, "sample_rate": card.sample_rate}
        for voice, card in Service.of(request).catalog.voices()
    ]
    return {"voices": listed}
