"""The API key, wherever a client carries it."""

import hashlib
import hmac
from collections.abc import Iterator, Mapping
from urllib.parse import parse_qsl, unquote

KEY_PARAMETERS = ("api_key", "access_token")
# Browsers cannot put a header on a WebSocket, but they can offer subprotocols.
KEY_SUBPROTOCOLS = ("evenvox-key", "openai-insecure-api-key")


def digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()


def has_key(key_digest: bytes, headers: Mapping[bytes, bytes], query: bytes) -> bool:
    """Digests are compared, so the time taken shows neither the key's length nor its characters."""
    return any(hmac.compare_digest(digest(offered), key_digest) for offered in _offered(headers, query))


def _offered(headers: Mapping[bytes, bytes], query: bytes) -> Iterator[str]:
    """At most one from each place, so that a request cannot hold thousands of guesses."""
    scheme, _, token = headers.get(b"authorization", b"").decode("latin-1").partition(" ")
    if scheme.lower() == "bearer":
        yield token.strip()
    if key := headers.get(b"x-api-key"):
        yield key.decode("latin-1")
    for subprotocol in headers.get(b"sec-websocket-protocol", b"").decode("latin-1").split(","):
        prefix, _, encoded = subprotocol.strip().partition(".")
        if prefix in KEY_SUBPROTOCOLS:
            yield unquote(encoded)
            break
    for name, value in parse_qsl(query.decode("latin-1")):
        if name in KEY_PARAMETERS:
            yield value.replace(" ", "+")  # no key has a space, and clients paste keys in without escaping them
            break
