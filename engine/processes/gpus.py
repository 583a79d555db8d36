"""Finds the GPUs, and says in one line what to do about one that cannot be used."""

import logging
import os
import re
import warnings

import pynvml
import torch

from evenvox.engine.errors import SetupError
from evenvox.engine.processes.driver import NO_DRIVER

log = logging.getLogger(__name__)

CHECK_DRIVER = "check that `nvidia-smi` works (an updated driver needs a reboot)"
BLACKWELL = 10  # the first major compute capability that torch's builds for CUDA 12.6 lack


def visible_gpus() -> list[str]:
    """Torch counts them through NVML, so it also counts those on which CUDA cannot start."""
    with warnings.catch_warnings(action="ignore"):  # torch's own account takes many lines
        count = torch.cuda.device_count()
    if not count and torch.version.cuda and os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1"):
        try:
            pynvml.nvmlInit()
        except pynvml.NVMLError as error:
            if error.value not in NO_DRIVER:  # a broken driver must not pass for a machine without a GPU
                raise _nvml_error("the GPU", error) from error
    return [f"cuda:{index}" for index in range(count)]


def usable(gpus: list[str]) -> list[str]:
    """An old card beside a good one is passed over. It is an error if all are."""
    errors = {}
    for device in gpus:
        try:
            free_bytes(device)
        except SetupError as error:
            errors[device] = error
    if errors and len(errors) == len(gpus):
        raise errors[gpus[0]]
    for each in errors.values():
        log.warning("Leaving out a GPU: %s", each)
    return [device for device in gpus if device not in errors]


def free_bytes(device: str) -> int:
    """Of a card that torch can run on. From NVML, since asking CUDA would leave a context of half a GiB on it."""
    try:
        pynvml.nvmlInit()
        card = pynvml.nvmlDeviceGetHandleByUUID(f"GPU-{_uuid_if_usable(device)}")
        return int(pynvml.nvmlDeviceGetMemoryInfo(card).free)
    except pynvml.NVMLError as error:
        raise _nvml_error(device, error) from error


def _uuid_if_usable(device: str) -> str:
    driver = f"driver {pynvml.nvmlSystemGetDriverVersion()}"
    try:
        with warnings.catch_warnings(action="ignore"):
            card = torch.cuda.get_device_properties(device)
    except Exception as error:  # torch raises several kinds
        raise _start_error(device, driver, error) from error
    codes = torch.cuda.get_arch_list()
    if codes and not any(_runs_on(code, card.major, card.minor) for code in codes):
        cause = f"torch {torch.__version__} has no code for the {card.name} (sm_{card.major}{card.minor}, {driver})"
        raise _unusable(device, cause, *_other_torch(card.major))
    return str(card.uuid)


def _runs_on(code: str, major: int, minor: int) -> bool:
    """Machine code (`sm_86`) runs on later cards of its own generation, and PTX (`compute_86`) on all later ones."""
    if not (match := re.match(r"(sm|compute)_(\d+)", code)):
        return True  # not NVIDIA's
    built = divmod(int(match[2]), 10)
    return built <= (major, minor) and (match[1] == "compute" or built[0] == major)


def _start_error(device: str, driver: str, error: Exception) -> SetupError:
    offered = pynvml.nvmlSystemGetCudaDriverVersion() // 1000
    if offered >= int(str(torch.version.cuda).partition(".")[0]):  # within a major version, any driver will do
        cause = str(error).partition("\n")[0]
        return _unusable(device, f"CUDA does not start with {driver} ({cause})", CHECK_DRIVER)
    cards = map(pynvml.nvmlDeviceGetHandleByIndex, range(pynvml.nvmlDeviceGetCount()))
    newest = max(pynvml.nvmlDeviceGetCudaComputeCapability(card)[0] for card in cards)
    cause = f"torch {torch.__version__} needs CUDA {torch.version.cuda}, and {driver} has only CUDA {offered}"
    update = "update the NVIDIA driver (CUDA 13 needs 580 or newer)"
    return _unusable(device, cause, update, *(_other_torch(newest) if offered >= 12 else ()))


def _other_torch(major: int) -> list[str]:
    """The command that installs a build for CUDA 12 and that generation of card, unless this is the one."""
    build = "cu126" if major < BLACKWELL else "cu129"
    if torch.__version__.endswith(build):
        return []
    version = torch.__version__.partition("+")[0]
    return [f"run `pip install torch=={version}+{build} --index-url https://download.pytorch.org/whl/{build}`"]


def _nvml_error(device: str, error: Exception) -> SetupError:
    return _unusable(device, f"the NVIDIA driver does not answer (NVML: {error})", CHECK_DRIVER)


def _unusable(device: str, cause: str, *remedies: str) -> SetupError:
    return SetupError(f"cannot use {device}: {cause}: {', or '.join([*remedies, 'use --device cpu'])}")
