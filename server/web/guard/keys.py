"""The API key, wherever a client carries it."""

import hashlib
import hmac
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import parse_qsl, unquote

KEY_PARAMETERS = ("api_key", "access_token", "xi-api-key", "xi_api_key")
KEY_HEADERS = (b"x-api-key", b"xi-api-key")
KEY_SCHEMES = ("bearer", "token")
KEY_FIELDS = ("xi_api_key", "xi-api-key", "authorization")
# Browsers cannot put a header on a WebSocket, but they can offer subprotocols.
KEY_SUBPROTOCOLS = ("evenvox-key", "openai-insecure-api-key")


def digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()


def has_key(key_digest: bytes, offered: Iterable[str]) -> bool:
    """Digests are compared, so the time taken shows neither the key's length nor its characters."""
    return any(hmac.compare_digest(digest(each), key_digest) for each in offered)


def offered_keys(headers: Mapping[bytes, bytes], query: bytes) -> Iterator[str]:
    """At most one from each place, so that a request cannot hold thousands of guesses."""
    scheme, _, token = headers.get(b"authorization", b"").decode("latin-1").partition(" ")
    if scheme.lower() in KEY_SCHEMES:
        yield token.strip()
    yield from (key.decode("latin-1") for header in KEY_HEADERS if (key := headers.get(header)))
    subprotocols = [each.strip() for each in headers.get(b"sec-websocket-protocol", b"").decode("latin-1").split(",")]
    if len(subprotocols) == 2 and subprotocols[0] in KEY_SCHEMES:  # Deepgram's way
        yield unquote(subprotocols[1])
    for subprotocol in subprotocols:
        prefix, _, encoded = subprotocol.partition(".")
        if prefix in KEY_SUBPROTOCOLS:
            yield unquote(encoded)
            break
    for name, value in parse_qsl(query.decode("latin-1")):
        if name in KEY_PARAMETERS:
            yield value.replace(" ", "+")  # no key has a space, and clients paste keys in without escaping them
            break


def keys_in_message(fields: Mapping[str, Any]) -> Iterator[str]:
    return (key.rpartition(" ")[2] for name in KEY_FIELDS if isinstance(key := fields.get(name), str))
