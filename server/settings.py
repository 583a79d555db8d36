"""What the operator asked for."""

import sys

import msgspec

from evenvox.engine.processes.tuning import Tuning
from evenvox.engine.voices.shelf import Shelf


class Access(msgspec.Struct, frozen=True, kw_only=True):
    """Who may use the server."""

    key_digest: bytes | None = None
    """All that is kept of the API key, so that no process can leak it."""
    origins: tuple[str, ...] = ()
    hosts: tuple[str, ...] = ()


class Limits(msgspec.Struct, frozen=True, kw_only=True):
    connections: int = 16_384
    """For each front end."""
    idle_seconds: float = 3600.0
    sockets: int = sys.maxsize
    """The HTTP sockets that a front end has descriptors for, whether or not they have a request under way."""


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    shelf: Shelf
    """What is served at first, already fetched and converted."""
    model_ids: list[str]
    max_fetched_bytes: int
    allows_uploads: bool = False
    lexicon: dict[str, str] = {}
    volume: float = 1.0
    workers: list[Tuning]
    front_ends: int | None = None
    host: str = "127.0.0.1"
    port: int = 8000
    wyoming_port: int | None = None
    zeroconf_address: str | None = None
    access: Access = Access()
    limits: Limits = Limits()
    admission: bool = True
    drain_seconds: float = 25.0
    """How long running streams may go on after SIGTERM."""
    unload_seconds: float | None = None
    """How long the workers may be idle before they are ended."""
    json_logs: bool = False
    log_requests: bool = True
