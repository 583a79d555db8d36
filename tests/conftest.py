import os
import signal

import pytest

from evenvox.bench.load.launch import launch
from evenvox.engine.processes.environment import tune_environment

tune_environment()
signal.signal(signal.SIGHUP, signal.SIG_DFL)  # or under nohup, the servers would ignore it too

import torch  # noqa: E402

from support.voices import JOHN, MEDIUM  # noqa: E402

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # read when a kernel is defined, so it is set before any test is imported


@pytest.fixture(scope="session")
def server():
    with launch(["--device", "cpu", "--model", f"piper:{MEDIUM}", "--model", f"piper:{JOHN}"]) as running:
        yield running
