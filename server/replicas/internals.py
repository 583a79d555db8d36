"""All that we need of Ray and that its public interface lacks. It is why the extra names one release."""

import ray
from ray import serve
from ray._common.network_utils import build_address  # type: ignore[attr-defined]
from ray._common.tls_utils import add_port_to_grpc_server
from ray.serve._private import replica


def proxy_address() -> tuple[str, int]:
    options = serve.context._get_global_client().http_config  # type: ignore[union-attr]
    return options.host or "localhost", options.port


def is_retiring() -> bool:
    """Whether Ray is stopping this replica. It would say so only after the last connection had ended by itself."""
    worker = ray._private.worker.global_worker
    return bool(worker.actors[worker.actor_id]._replica_impl._shutting_down)


def listen_only_at_node_address() -> None:
    """Ray is about to open a replica's own gRPC port on every interface, even if the cluster is on loopback."""
    address = build_address(ray.util.get_node_ip_address(), 0)
    replica.add_port_to_grpc_server = lambda server, _: add_port_to_grpc_server(server, address)  # type: ignore


def start_no_api_server() -> None:
    """Without the dashboard its only job is usage statistics, and it probes cloud metadata even when they are off."""
    ray._private.node.Node.start_api_server = lambda *_, **__: None  # type: ignore[method-assign]
