"""Checks the operator's choices of who may use the server."""

import re

from evenvox.engine.errors import SetupError
from evenvox.server.settings import Access
from evenvox.server.web.guard.keys import digest
from evenvox.server.web.guard.sites import ORIGIN, host_name, is_loopback, without_default_port

_BEARER_TOKEN = re.compile(r"[A-Za-z0-9._~+/=-]+")
_HOST = re.compile(r"\*|(\*\.)?[\w.-]+")


def read_access(api_key: str | None, origins: list[str], hosts: list[str]) -> Access:
    if api_key is not None and not _BEARER_TOKEN.fullmatch(api_key):
        raise SetupError("--api-key takes letters, digits and . _ ~ + / = -, such as `openssl rand -hex 24` prints")
    return Access(
        key_digest=digest(api_key) if api_key else None,
        origins=tuple(map(_origin, origins)),
        hosts=tuple(map(_host, hosts)),
    )


def check_exposure(host: str, *, without_key: bool, wyoming: bool) -> None:
    """`without_key` and `wyoming` say what would be open to anyone, and has not been allowed to be."""
    if is_loopback(host):
        return
    if without_key:
        raise SetupError(f"--host {host} lets other machines connect: set --api-key, or add --allow-no-key")
    if wyoming:
        raise SetupError(f"Wyoming has no key, so anyone who reaches {host} could use it: add --allow-open-wyoming")


def _origin(given: str) -> str:
    origin = without_default_port(given.removesuffix("/"))
    if origin not in ("*", "null") and not ORIGIN.fullmatch(origin):
        raise SetupError(f"--allow-origin takes * or an origin such as https://app.example.com, not {given!r}")
    return origin


def _host(given: str) -> str:
    if not _HOST.fullmatch(name := host_name(given)):
        raise SetupError(f"--allow-host takes * or a name such as tts.example.com or *.example.com, not {given!r}")
    return name
