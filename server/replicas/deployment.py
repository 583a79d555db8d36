"""What Ray is told about the replicas."""

from typing import Any

import ray
from ray import serve
from ray.serve.config import AutoscalingConfig, DeploymentActorConfig

from evenvox.server.replicas import metrics
from evenvox.server.replicas.replica import Replica
from evenvox.server.settings import Settings

# Ray's default is five, which would starve batching. It queues the excess, where our own limits refuse it at once.
NO_LIMIT = 10**9
CLOSING_SECONDS = 10
# Our own line for each request replaces Ray's two.
LOGGING = {"enable_access_log": False, "log_level": "WARNING"}
ENVIRONMENT = {
    "RAY_kill_child_processes_on_worker_exit": "false",  # or the janitor would die before it had cleared up
    "RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD": "0",  # nothing blocks, and each chunk would change threads
    "RAY_max_direct_call_object_size": str(2**22),  # or each chunk over 100 kB would go through the object store
}


def bind(
    settings: Settings | dict[str, Any], autoscaling: AutoscalingConfig, drain_seconds: float, cpus: int, gpus: int
) -> serve.Application:
    """`settings` may be the options for each replica to read on its node. `cpus` and `gpus` are those of one."""
    deployment = serve.deployment(
        name="Replica",
        ray_actor_options={"num_cpus": cpus, "num_gpus": gpus, "runtime_env": {"env_vars": ENVIRONMENT}},
        autoscaling_config=autoscaling,
        max_ongoing_requests=NO_LIMIT,
        health_check_period_s=2,
        max_constructor_retry_count=2,
        graceful_shutdown_wait_loop_s=0.5,
        graceful_shutdown_timeout_s=drain_seconds + CLOSING_SECONDS,
        logging_config=LOGGING,
        deployment_actors=[
            DeploymentActorConfig(
                name=metrics.NAME, actor_class=ray.remote(metrics.Noticeboard), actor_options={"num_cpus": 0}
            )
        ],
    )
    return deployment(serve.ingress()(Replica)).bind(settings)
