import os

import pytest
import torch

from evenvox.bench.launch import launch
from support.voices import JOHN, MEDIUM

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # read when a kernel is defined, so it is set before any test is imported


@pytest.fixture(scope="session")
def server():
    with launch(["--device", "cpu", "--model", f"piper:{MEDIUM}", "--model", f"piper:{JOHN}"]) as running:
        yield running
