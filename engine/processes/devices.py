"""Turns `--device` and `--workers` into one `Tuning` for each worker."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace

import psutil

from evenvox.engine.errors import SetupError
from evenvox.engine.processes.environment import usable_cores
from evenvox.engine.processes.tuning import Tuning

GIB = 2**30
DEFAULT_GPU_MEMORY_BYTES = 22 * GIB  # what a 24 GB card has to spare


def plan_workers(devices: Sequence[str], workers_per_device: int, common: Tuning) -> list[Tuning]:
    chosen = list(dict.fromkeys(device for name in devices for device in _resolve(name)))
    return [
        replace(
            common,
            device=device,
            sharers=workers_per_device,
            threads=_threads(device, workers_per_device),
            # Settled now, so that a worker's replacement gets the same share beside its live siblings.
            gpu_memory_bytes=None if device == "cpu" else gpu_allowance(device, common.gpu_memory_bytes),
        )
        for device in chosen
        for _ in range(workers_per_device)
    ]


def gpu_allowance(device: str, asked_bytes: int | None) -> int:
    """What the workers on a card may use together."""
    from evenvox.engine.processes import gpus

    free_bytes = gpus.free_bytes(device)
    if asked_bytes and asked_bytes > free_bytes:
        raise SetupError(f"{device} has only {free_bytes / GIB:.1f} GiB free: lower --gpu-memory or free the card")
    return asked_bytes or min(int(0.9 * free_bytes), DEFAULT_GPU_MEMORY_BYTES)


def _threads(device: str, sharers: int) -> int:
    """As torch would choose, which takes over a second to import."""
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]
    most = int(asked) if asked.isdecimal() else psutil.cpu_count(logical=False)
    return max(min(most or usable_cores(), usable_cores()) // sharers, 1) if device == "cpu" else 1


def _resolve(name: str) -> list[str]:
    from evenvox.engine.processes.driver import may_have_gpu

    if name == "cpu" or (name == "auto" and not may_have_gpu()):
        return ["cpu"]
    if not re.fullmatch(r"auto|cuda(:\d+)?", name):
        raise SetupError(f"unknown device {name!r}: use auto, cpu or cuda:N")
    import torch

    from evenvox.engine.processes.gpus import usable, visible_gpus

    gpus = visible_gpus()
    if name == "auto":
        return usable(gpus) or ["cpu"]
    if (device := "cuda:0" if name == "cuda" else name) in gpus:
        return [device]
    if torch.version.cuda is None:
        raise SetupError(f"cannot use {name}: torch {torch.__version__} is built without CUDA")
    raise SetupError(f"cannot use {name}: CUDA sees {', '.join(gpus) or 'no GPU'}")


def parse_size(option: str, text: str) -> int:
    from pydantic import ByteSize, TypeAdapter

    try:
        return max(int(TypeAdapter(ByteSize).validate_python(text)), 1)
    except ValueError:
        raise SetupError(f"{option} takes a size such as 22GiB or 8000MB, not {text!r}") from None
