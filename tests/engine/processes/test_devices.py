import pytest
import torch

from evenvox.engine.errors import SetupError
from evenvox.engine.processes.devices import GIB, plan_workers
from evenvox.engine.processes.tuning import Tuning


@pytest.fixture(autouse=True)
def _cards(monkeypatch):
    monkeypatch.setattr("evenvox.engine.processes.devices._free_bytes", {"cuda:0": 80 * GIB, "cuda:1": 10 * GIB}.get)


def devices_of(names, workers=1):
    return [tuning.device for tuning in plan_workers(names, workers, Tuning())]


def test_auto_is_every_gpu_and_each_device_counts_once(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    assert devices_of(["auto", "cuda"], workers=2) == ["cuda:0", "cuda:0", "cuda:1", "cuda:1"]
    with pytest.raises(SetupError, match="cannot use cuda:2"):
        devices_of(["cuda:2"])


def test_only_auto_falls_back_to_the_cpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    assert devices_of(["auto"]) == ["cpu"]
    with pytest.raises(SetupError, match="cannot use cuda"):
        devices_of(["cuda"])
    with pytest.raises(SetupError, match="use auto, cpu or cuda:N"):
        devices_of(["gpu"])


def test_each_cards_allowance_is_settled_once_and_must_be_free(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    assert [tuning.gpu_memory_bytes / GIB for tuning in plan_workers(["auto"], 2, Tuning())] == [22, 22, 9, 9]
    with pytest.raises(SetupError, match=r"cuda:1 has only 10\.0 GiB free"):
        plan_workers(["auto"], 1, Tuning(gpu_memory_bytes=12 * GIB))
