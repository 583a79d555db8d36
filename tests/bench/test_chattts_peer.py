import json
import subprocess
import sys

import pytest

from evenvox.engine.models.chattts.details import SAMPLE_RATE, SAMPLES_PER_CODE
from support.chattts import checkpoint


def test_the_peer_makes_exactly_the_codes_asked_for(tmp_path):
    """In a process of its own, where no other test has imported torchaudio for it."""
    options = ["--threads=1", "--batches=2", "--codes=4", f"--json={tmp_path / 'runs.json'}"]
    subprocess.run([sys.executable, "-m", "evenvox.server", "bench", "chattts", checkpoint(), *options], check=True)
    runs = json.loads((tmp_path / "runs.json").read_text())
    audio_seconds = [run["times_real_time"] * run["mean_last_byte_ms"] / 1000 for run in runs]
    assert audio_seconds == pytest.approx([count * 4 * SAMPLES_PER_CODE / SAMPLE_RATE for count in (1, 2)])
