"""Fits the limit on connections to the descriptors that a front end may open."""

import logging
import resource

import msgspec

from evenvox.engine.errors import SetupError
from evenvox.server.settings import Limits

log = logging.getLogger(__name__)

OWN = 64  # the event loop, the log, the sockets to its helpers, and files that are open for a moment
PER_PROCESS = 8  # a tally and a heartbeat, and for a worker what ZeroMQ needs to reach it
PER_CONNECTION = 2  # its socket, and the temporary file of a whole reply
AT_THE_DOOR = 64  # sockets with no request under way, such as the next one that asks for /health


def raise_descriptor_limit() -> int:
    """Returns it. The usual soft limit is 1,024."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    return most


def fitted(limits: Limits, descriptors: int, processes: int) -> Limits:
    """`processes` counts the server's workers and front ends."""
    own = OWN + PER_PROCESS * processes
    connections = min(limits.connections, (descriptors - own - AT_THE_DOOR) // PER_CONNECTION)
    if connections < limits.connections:
        needed = own + AT_THE_DOOR + PER_CONNECTION * limits.connections
        advice = f"raise `ulimit -Hn` from {descriptors} to {needed} for --max-connections {limits.connections}"
        if connections < 1:
            raise SetupError(f"too few files may be open to serve anyone: {advice}")
        log.warning("Each front end takes only %d connections: %s", connections, advice)
    return msgspec.structs.replace(limits, connections=connections, sockets=descriptors - own - connections)
