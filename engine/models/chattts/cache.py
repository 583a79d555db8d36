"""Keeps what takes torch to make, so that front ends can read it without."""

import hashlib
from collections.abc import Callable

from evenvox.engine.errors import SetupError
from evenvox.engine.paths import cache_dir, written_atomically

FORMAT = "chattts-1"


def cached(kind: str, made_from: bytes, make: Callable[[], bytes]) -> bytes:
    path = cache_dir() / FORMAT / kind / hashlib.sha256(made_from).hexdigest()[:32]
    if path.exists():
        return path.read_bytes()
    content = make()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with written_atomically(path) as scratch:
            scratch.write_bytes(content)
    except OSError as error:
        raise SetupError(f"cannot write to {path.parent} ({error.strerror}): set EVENVOX_CACHE") from error
    return content
