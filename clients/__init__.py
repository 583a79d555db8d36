"""Clients for an Evenvox server. They need neither torch nor the rest of the package."""

from evenvox.clients.async_client import AsyncClient
from evenvox.clients.audio import Chunk, Speech, Word
from evenvox.clients.errors import EvenvoxError
from evenvox.clients.options import Options
from evenvox.clients.sync_client import Client

__all__ = ["AsyncClient", "Chunk", "Client", "EvenvoxError", "Options", "Speech", "Word"]
