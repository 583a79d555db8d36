"""The web application."""

from fastapi import FastAPI
from starlette.types import Lifespan

from evenvox.server.routes import cartesia, forge, openai, playground, realtime, reference, status, stream, text
from evenvox.server.routes.common import errors
from evenvox.server.settings import Settings


def create_app(settings: Settings, lifespan: Lifespan[FastAPI]) -> FastAPI:
    """`lifespan` yields the state `{"service": Service}`."""
    app = FastAPI(title="Evenvox", docs_url=None, redoc_url=None, lifespan=lifespan)
    for routes in (stream, openai, realtime, cartesia, forge, text, status, reference, playground):
        app.include_router(routes.router)
    errors.install(app)
    return app
