"""Deepgram's `/v1/speak`, over REST and WebSocket."""

from fastapi import APIRouter

from evenvox.server.routes.deepgram import rest, sockets
from evenvox.server.routes.deepgram.fields import PATH

__all__ = ["PATH", "router"]

router = APIRouter(routes=[*rest.router.routes, *sockets.router.routes])
