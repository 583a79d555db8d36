"""We assign to these private names, which would go on succeeding if they were gone. `test_ray` covers what we read."""

import inspect

from ray._private.node import Node
from ray.serve._private import replica
from uvicorn.protocols.websockets.auto import AutoWebSocketsProtocol


def test_ray_still_calls_the_functions_that_we_replace():
    assert "add_port_to_grpc_server(" in inspect.getsource(replica)
    assert "self.start_api_server(" in inspect.getsource(Node)


def test_the_proxys_sockets_still_read_their_own_ping_timeout():
    assert "if self.ping_timeout is not None" in inspect.getsource(AutoWebSocketsProtocol)
