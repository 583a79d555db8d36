"""What the operator asked for."""

import msgspec

from evenvox.engine.models import Source
from evenvox.engine.tuning import Tuning


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    models: list[Source]
    """Already fetched and converted."""
    lexicon: dict[str, str] = {}
    workers: list[Tuning]
    front_ends: int | None = None
    host: str = "127.0.0.1"
    port: int = 8000
    wyoming_port: int | None = None
    drain_seconds: float = 25.0
    """How long running streams may go on after SIGTERM."""
    json_logs: bool = False
