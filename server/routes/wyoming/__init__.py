"""Wyoming, Home Assistant's protocol over TCP."""

from evenvox.server.routes.wyoming.connection import listen

__all__ = ["listen"]
