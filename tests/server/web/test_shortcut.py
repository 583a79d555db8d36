import pytest
from fastapi import APIRouter, Depends, FastAPI, Request
from starlette.middleware.gzip import GZipMiddleware

from evenvox.server.settings import Access
from evenvox.server.web.guard.middleware import Guard
from evenvox.server.web.guard.shortcut import PATHS


async def plain(request: Request): ...


async def with_query(request: Request, voice: str): ...


def start(endpoint=plain, dependent="", middleware=None):
    def needs(place):
        return {"dependencies": [Depends(plain)] if place == dependent else []}

    app, router = FastAPI(**needs("application")), APIRouter(**needs("router"))
    router.post(PATHS[0], **needs("route"))(endpoint)
    app.include_router(router, **needs("inclusion"))
    if middleware:
        app.add_middleware(middleware)
    app.add_middleware(Guard, access=Access(), routes=app.routes)
    app.build_middleware_stack()


@pytest.mark.parametrize(
    "skipped",
    [
        *({"dependent": place} for place in ("route", "router", "inclusion", "application")),
        {"endpoint": with_query},
        {"middleware": GZipMiddleware},
    ],
)
def test_whatever_the_shortcut_would_skip_stops_the_start(skipped):
    start()
    with pytest.raises(TypeError, match="shortcut"):
        start(**skipped)
