import json
import os
import subprocess
import sys

import pytest

from evenvox.engine.models.qwen3_tts.details import FRAME_SECONDS
from support.qwen3_tts import packages, seeded_source


def test_the_peer_makes_exactly_the_frames_asked_for(tmp_path):
    """In a process of its own, for its old transformers."""
    options = ["--batches=2", "--frames=3", f"--json={tmp_path / 'runs.json'}"]
    command = [sys.executable, "-m", "evenvox.server", "bench", "qwen3-tts", seeded_source("base").name, *options]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": str(packages())}, check=True)
    [run] = json.loads((tmp_path / "runs.json").read_text())
    assert run["times_real_time"] * run["mean_last_byte_ms"] / 1000 == pytest.approx(2 * 3 * FRAME_SECONDS)
