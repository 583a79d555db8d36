"""ElevenLabs' `/v1/text-to-speech`, over REST and WebSocket, and its listings."""

from fastapi import APIRouter

from evenvox.server.routes.elevenlabs import listings, rest, sockets
from evenvox.server.routes.elevenlabs.fields import socket_error
from evenvox.server.routes.elevenlabs.rest import POST_PATHS
from evenvox.server.routes.elevenlabs.sockets import SOCKET_PATHS

__all__ = ["POST_PATHS", "SOCKET_PATHS", "router", "socket_error"]

router = APIRouter(routes=[*rest.router.routes, *sockets.router.routes, *listings.router.routes])
