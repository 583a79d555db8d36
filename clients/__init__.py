"""Clients for an Evenvox server. They need neither torch nor the rest of the package."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from evenvox.clients.audio import Chunk, Speech, Word
from evenvox.clients.errors import EvenvoxError
from evenvox.clients.options import Options

if TYPE_CHECKING:
    from evenvox.clients.async_client import AsyncClient
    from evenvox.clients.sync_client import Client

__all__ = ["AsyncClient", "Chunk", "Client", "EvenvoxError", "Options", "Speech", "Word"]

_MODULES = {"AsyncClient": "async_client", "Client": "sync_client"}


def __getattr__(name: str) -> Any:
    # Imported on first use, because the engine and the server use `files/`, and have no need of httpx.
    if name not in _MODULES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
