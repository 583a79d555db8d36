"""Whether there is an NVIDIA driver at all."""

from pathlib import Path

import pynvml

NO_DRIVER = (pynvml.NVML_ERROR_LIBRARY_NOT_FOUND, pynvml.NVML_ERROR_DRIVER_NOT_LOADED)


def may_have_gpu() -> bool:
    """Known without torch. A broken driver counts, so that its fault is reported."""
    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError as error:
        return error.value not in NO_DRIVER or Path("/dev/nvidiactl").exists()
    return True
