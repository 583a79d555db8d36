"""Tells the server's own names and pages from those of other sites."""

import ipaddress
import re
from collections.abc import Collection, Mapping

# Public DNS has no names under these, so no other site can point one at this machine.
PRIVATE_SUFFIXES = (".localhost", ".local", ".internal", ".home.arpa", ".lan", ".svc")

ORIGIN = re.compile(r"[a-z][a-z0-9+.-]*://[\w.:\[\]-]+")
_PORT = re.compile(r":\d*$")
_DEFAULT_PORT = re.compile(r":(80|443)$")
_IPV4 = re.compile(r"\d+(\.\d+){3}")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def host_name(host: str) -> str:
    return _PORT.sub("", host.lower()).removesuffix(".")


def without_default_port(address: str) -> str:
    return _DEFAULT_PORT.sub("", address.lower())


def is_allowed_host(headers: Mapping[bytes, bytes], hosts: Collection[str]) -> bool:
    """In DNS rebinding, a page reaches the server under the page's own name, so that no origin looks foreign."""
    name = host_name(headers.get(b"host", b"").decode("latin-1"))
    is_private = "." not in name or _IPV4.fullmatch(name) or name.endswith(PRIVATE_SUFFIXES)
    return bool(is_private) or any(name.endswith(host[1:]) if host[0] == "*" else name == host for host in hosts)


def is_allowed_page(headers: Mapping[bytes, bytes], origins: Collection[str], is_public: bool) -> bool:
    """True for whatever is not a browser. A link or an `<audio>` has no `Origin`, and may lead to a public route."""
    site, page = headers.get(b"sec-fetch-site"), headers.get(b"origin")
    if site in (b"same-origin", b"none") or "*" in origins or (page is None and is_public):
        return True
    if (page := page or headers.get(b"referer")) is None:
        return site is None
    found = ORIGIN.match(page.decode("latin-1").lower())
    origin = without_default_port(found[0]) if found else "null"
    # A page cannot add `X-Forwarded-Host` without a preflight, which fails.
    own = (headers.get(name, b"").decode("latin-1").partition(",")[0] for name in (b"host", b"x-forwarded-host"))
    return origin in origins or (bool(found) and origin.partition("://")[2] in map(without_default_port, own))
