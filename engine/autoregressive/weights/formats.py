"""Which low-precision formats a device can run."""

import torch

from evenvox.engine.errors import SetupError
from evenvox.engine.processes.tuning import Tuning, WeightFormat
from evenvox.engine.runtime import Runtime

FP8_CAPABILITY = (8, 9)


def can_run(weights: WeightFormat, runtime: Runtime) -> bool:
    if not runtime.on_gpu:
        return True
    return torch.cuda.get_device_capability() >= FP8_CAPABILITY if weights == "fp8" else runtime.compiled


def check_formats(tuning: Tuning, card: str, capability: tuple[int, int], compiled: bool) -> None:
    """For a GPU. A CPU computes every format in float32."""
    for option, chosen, alternative in (("--kv-cache", tuning.kv_cache, "int8"), ("--weights", tuning.weights, "full")):
        if chosen == "fp8" and capability < FP8_CAPABILITY:
            raise SetupError(
                f"{option} fp8 needs compute capability 8.9, as on an RTX 4090, and the {card} has "
                f"{capability[0]}.{capability[1]}: use {option} {alternative}"
            )
        if chosen != "full" and not compiled and (option, chosen) != ("--weights", "fp8"):
            raise SetupError(
                f"{option} {chosen} runs on a Triton kernel: install a C compiler and leave out --no-compile, "
                f"or use {option} full"
            )
