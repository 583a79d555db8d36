"""Announces the Wyoming port by zeroconf, which is how Home Assistant finds it."""

import logging
import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from evenvox.engine.errors import SetupError

log = logging.getLogger(__name__)

SERVICE_TYPE = "_wyoming._tcp.local."
MDNS_GROUP = ("224.0.0.251", 5353)


def address_to_announce(host: str, wyoming_port: int | None) -> str:
    """Raises a `SetupError` if `--zeroconf` cannot work with these options.

    Home Assistant tries only one address, so a server on all of them must not also name those of Docker's bridges.
    """
    if wyoming_port is None:
        raise SetupError("--zeroconf announces the Wyoming port: add --wyoming-port 10200")
    if not find_spec("zeroconf"):
        raise SetupError("--zeroconf needs an extra: run `scripts/install zeroconf` or `pip install '.[zeroconf]'`")
    try:
        with socket.socket(type=socket.SOCK_DGRAM) as probe:
            probe.bind((host, 0))
            probe.connect(MDNS_GROUP)  # sends nothing, but settles on the address that multicast would come from
            return str(probe.getsockname()[0])
    except OSError as error:
        raise SetupError(
            f"--zeroconf cannot announce {host} ({error.strerror}): give --host one of this machine's IPv4 addresses"
        ) from error


@contextmanager
def announcing(address: str, port: int) -> Iterator[None]:
    """Answers from a thread, on that address's interface, and withdraws the announcement at the end."""
    from zeroconf import ServiceInfo, Zeroconf

    # Home Assistant knows a service by this name, so it is the same at every start.
    name = f"evenvox-{re.sub('[^A-Za-z0-9]', '-', socket.gethostname())[:40]}-{port}"
    service = ServiceInfo(
        SERVICE_TYPE, f"{name}.{SERVICE_TYPE}", port, server=f"{name}.local.", parsed_addresses=[address]
    )
    try:
        responder = Zeroconf(interfaces=[address])
    except OSError as error:
        raise SetupError(f"--zeroconf cannot use UDP port {MDNS_GROUP[1]}: {error.strerror}") from error
    with responder:
        responder.register_service(service, allow_name_change=True)
        log.info("Announced %s at %s:%d", service.name, address, port)
        yield
