"""The web application."""

from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager
from typing import Any

from fastapi import FastAPI
from starlette.middleware.cors import CORSMiddleware

from evenvox.server.routes import (
    cartesia,
    deepgram,
    elevenlabs,
    forge,
    openai,
    playground,
    realtime,
    reference,
    status,
    stream,
    text,
    uploads,
)
from evenvox.server.settings import Settings
from evenvox.server.web.connections import errors
from evenvox.server.web.guard.middleware import Guard

State = Mapping[str, Any]


def create_app(settings: Settings, lifespan: Callable[[FastAPI], AbstractAsyncContextManager[State]]) -> FastAPI:
    """`lifespan` yields the state that `connected` makes."""
    app = FastAPI(title="Evenvox", openapi_url=None, lifespan=lifespan)  # routes/reference.py has its own pages
    protocols = (stream, openai, realtime, cartesia, elevenlabs, deepgram, forge)
    for routes in (*protocols, text, status, uploads, reference, playground):
        app.include_router(routes.router)
    errors.install(app)
    app.add_middleware(Guard, access=settings.access, routes=app.routes)
    if settings.access.origins:
        # Outside the guard, since a preflight has no key, and an allowed page should be able to read its refusals.
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.access.origins,
            allow_methods=("GET", "POST", "DELETE"),
            allow_headers=("*",),
            allow_private_network=True,
            expose_headers=("X-Request-Id", "X-Sample-Rate", "Retry-After"),
        )
    return app
