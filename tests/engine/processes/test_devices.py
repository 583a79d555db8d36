import warnings
from types import SimpleNamespace

import pynvml
import pytest
import torch

from evenvox.engine.errors import SetupError
from evenvox.engine.processes.devices import GIB, plan_workers
from evenvox.engine.processes.tuning import Tuning

H100, RTX_4090, RTX_5090, GTX_1080 = (9, 0), (8, 9), (12, 0), (6, 1)
CODE = {"13.0": "sm_75 sm_80 sm_86 sm_90 sm_100 sm_120 compute_120", "12.6": "sm_50 sm_60 sm_70 sm_75 sm_86 sm_90"}
DRIVER_CUDA = {"470.256.02": 11040, "550.54.15": 12040, "575.57.08": 12090, "580.65.06": 13000}
TOO_OLD = (
    "The NVIDIA driver on your system is too old (found version 12040). Please update your GPU driver by downloading "
    "and installing a new version from the URL: http://www.nvidia.com/Download/index.aspx"
)
UNKNOWN = "CUDA unknown error - this may be due to an incorrectly set up environment\nException raised from ..."


@pytest.fixture
def machine(monkeypatch):
    """As in torch, cards are counted by NVML, CUDA starts with the first question, and missing code only warns."""

    def build(*cards, driver="580.65.06", cuda="13.0", nvml_error=None, cuda_error=None):
        def start_nvml():
            if nvml_error:
                raise pynvml.NVMLError(nvml_error)

        def count():
            if nvml_error:
                warnings.warn("Can't initialize NVML", stacklevel=1)
            return 0 if nvml_error else len(cards)

        def properties(device):
            if cuda_error or DRIVER_CUDA[driver] // 1000 < int(float(cuda)):
                raise RuntimeError(cuda_error or TOO_OLD)
            major, minor = cards[index := torch.device(device).index]
            if (major, minor) == GTX_1080:
                warnings.warn(f"Found GPU{index} which is of compute capability (CC) 6.1.\n...", stacklevel=1)
            return SimpleNamespace(name="card", major=major, minor=minor, uuid=index)

        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        monkeypatch.setattr(torch, "__version__", f"2.13.0+cu{cuda.replace('.', '')}")
        monkeypatch.setattr(torch.version, "cuda", cuda)
        monkeypatch.setattr(torch.cuda, "device_count", count)
        monkeypatch.setattr(torch.cuda, "get_device_properties", properties)
        monkeypatch.setattr(torch.cuda, "get_arch_list", CODE[cuda].split)
        for name, answer in {
            "Init": start_nvml,
            "SystemGetDriverVersion": lambda: driver,
            "SystemGetCudaDriverVersion": lambda: DRIVER_CUDA[driver],
            "DeviceGetCount": lambda: len(cards),
            "DeviceGetHandleByIndex": int,
            "DeviceGetHandleByUUID": lambda uuid: int(uuid.removeprefix("GPU-")),
            "DeviceGetCudaComputeCapability": cards.__getitem__,
            "DeviceGetMemoryInfo": lambda index: pynvml.c_nvmlMemory_t(free=(80, 10)[index] * GIB),
        }.items():
            monkeypatch.setattr(pynvml, f"nvml{name}", answer)

    return build


def devices_of(names, workers=1):
    return [tuning.device for tuning in plan_workers(names, workers, Tuning())]


def test_auto_is_every_gpu_and_each_device_counts_once(machine):
    machine(H100, RTX_4090)
    assert devices_of(["auto", "cuda"], workers=2) == ["cuda:0", "cuda:0", "cuda:1", "cuda:1"]
    with pytest.raises(SetupError, match="cannot use cuda:2"):
        devices_of(["cuda:2"])


@pytest.mark.parametrize("absence", [None, pynvml.NVML_ERROR_LIBRARY_NOT_FOUND, pynvml.NVML_ERROR_DRIVER_NOT_LOADED])
def test_only_auto_falls_back_to_the_cpu(machine, absence):
    machine(nvml_error=absence)
    assert devices_of(["auto"]) == ["cpu"]
    with pytest.raises(SetupError, match="cannot use cuda"):
        devices_of(["cuda"])
    with pytest.raises(SetupError, match="use auto, cpu or cuda:N"):
        devices_of(["gpu"])


def test_each_cards_allowance_is_settled_once_and_must_be_free(machine):
    machine(H100, RTX_4090)
    assert [tuning.gpu_memory_bytes / GIB for tuning in plan_workers(["auto"], 2, Tuning())] == [22, 22, 9, 9]
    with pytest.raises(SetupError, match=r"cuda:1 has only 10\.0 GiB free"):
        plan_workers(["auto"], 1, Tuning(gpu_memory_bytes=12 * GIB))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("device", ["auto", "cuda"])
@pytest.mark.parametrize(
    ("card", "state", "message"),
    [
        (
            RTX_4090,
            {"driver": "550.54.15"},
            r"CUDA 13.0, and driver 550.54.15 .* 580 .*torch==2.13.0\+cu126",
        ),
        (RTX_5090, {"driver": "575.57.08"}, r"driver 575.57.08 .*pip install .*/whl/cu129`"),
        (RTX_4090, {"driver": "470.256.02"}, r"only CUDA 11: update the NVIDIA driver [^`]*$"),
        (GTX_1080, {}, r"no code for the card \(sm_61, driver 580.65.06\): run `pip install .*cu126`"),
        (RTX_5090, {"cuda": "12.6"}, r"no code for .*sm_120.*cu129`"),
        (H100, {"cuda_error": UNKNOWN}, r"not start with driver 580.65.06 \(CUDA unknown error.*nvidia-smi"),
        (H100, {"nvml_error": pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH}, "version mismatch.*reboot"),
    ],
)
def test_a_gpu_that_cannot_be_used_gets_one_line_with_the_remedy(machine, device, card, state, message):
    machine(card, **state)
    with pytest.raises(SetupError, match=message) as raised:
        devices_of([device])
    (line,) = str(raised.value).splitlines()
    assert line.endswith(", or use --device cpu")
    assert devices_of(["cpu"]) == ["cpu"]


def test_an_older_driver_serves_a_torch_of_its_own_major_version(machine):
    machine(GTX_1080, driver="550.54.15", cuda="12.6")
    assert devices_of(["auto"]) == ["cuda:0"]


def test_auto_passes_over_an_old_card_beside_a_good_one(machine, caplog):
    machine(GTX_1080, RTX_4090)
    assert devices_of(["auto"]) == ["cuda:1"]
    assert "cannot use cuda:0" in caplog.text


def test_a_broken_driver_does_not_matter_when_the_gpus_are_hidden(machine, monkeypatch):
    machine(H100, nvml_error=pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert devices_of(["auto"]) == ["cpu"]
