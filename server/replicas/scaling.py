"""Autoscaling by load. Ray's own policy counts connections, and one may be idle or carry hundreds of streams."""

import statistics
import time
from typing import Any

from ray.serve.config import AutoscalingConfig, AutoscalingContext, AutoscalingPolicy

from evenvox.batching import Load
from evenvox.engine.errors import SetupError
from evenvox.server.replicas.options import Scaling

STAT = "load"
REPORT_SECONDS = 1.0
LEAST_AVERAGED_SECONDS = 2 * REPORT_SECONDS


class LoadMeter:
    """How full a replica is, from 0 to 1: its workers, or the one interpreter that carries all of its audio."""

    def __init__(self) -> None:
        self._samples: list[float] = []
        self._read_at, self._cpu_seconds = time.monotonic(), time.process_time()

    def sample(self, load: Load) -> None:
        self._samples.append(min(max(load.listening + load.starting, load.filing), 1))
        del self._samples[:-100]  # nobody reads them if a config file turns autoscaling off

    def read(self) -> float:
        """The mean since it was last read."""
        now, cpu_seconds = time.monotonic(), time.process_time()
        front_end = (cpu_seconds - self._cpu_seconds) / (now - self._read_at)
        workers = statistics.fmean(self._samples or [0])
        self._samples, self._read_at, self._cpu_seconds = self._samples[-1:], now, cpu_seconds
        return max(workers, min(front_end, 1))


class ByLoad:
    """Ray rounds the answer up, and applies the bounds and delays."""

    def __init__(self, target_load: float) -> None:
        self._target_load = target_load

    def __call__(self, context: AutoscalingContext) -> tuple[float, dict[str, Any]]:
        loads = (context.aggregated_metrics or {}).get(STAT)
        return sum(loads.values()) / self._target_load if loads else context.target_num_replicas, {}


def autoscaling(scaling: Scaling, gpus: int) -> AutoscalingConfig:
    most = scaling.max_replicas or max(gpus, scaling.min_replicas)
    if most < scaling.min_replicas:
        raise SetupError(f"--max-replicas {most} is less than --min-replicas {scaling.min_replicas}")
    return AutoscalingConfig(
        min_replicas=scaling.min_replicas,
        max_replicas=most,
        policy=AutoscalingPolicy(policy_function=ByLoad, policy_kwargs={"target_load": scaling.target_load}),
        metrics_interval_s=REPORT_SECONDS,
        look_back_period_s=max(scaling.upscale_seconds, LEAST_AVERAGED_SECONDS),
        upscale_delay_s=scaling.upscale_seconds,
        downscale_delay_s=scaling.downscale_seconds,
    )
