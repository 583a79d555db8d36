"""Where `scripts/install` gets torch, seen through a pip that only records its calls."""

import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CPU_INDEX, MIRROR = "https://download.pytorch.org/whl/cpu", "https://mirror.example/simple"


def write_program(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.mark.parametrize(
    ("has_gpu", "index", "failing", "calls"),
    [
        (True, "", "nothing", ["."]),
        (False, "", "nothing", ["--no-index", "."]),
        (False, "", "--no-index", ["--no-index", CPU_INDEX, "."]),
        (False, "", "--no-deps", ["--no-index", CPU_INDEX, "."]),
        (True, MIRROR, "nothing", [MIRROR, "."]),
    ],
)
def test_a_machine_without_a_gpu_gets_cuda_only_as_an_announced_last_resort(tmp_path, has_gpu, index, failing, calls):
    """Each call is known by its last argument. `.` is the project, which takes PyPI's torch if there is none yet."""
    (tmp_path / "scripts").mkdir()
    script = shutil.copy(ROOT / "scripts/install", tmp_path / "scripts")
    write_program(tmp_path / ".venv/bin/pip", f'echo "$*" >>calls; case "$*" in *{failing}*) exit 1; esac')
    (programs := tmp_path / "bin").mkdir()
    for name in ("bash", "dirname", "touch"):
        (programs / name).symlink_to(shutil.which(name))
    if has_gpu:
        write_program(programs / "nvidia-smi", "")

    ended = subprocess.run([script], env={"PATH": str(programs), "TORCH_INDEX_URL": index}, capture_output=True)

    assert [line.split()[-1] for line in (tmp_path / "calls").read_text().splitlines()] == calls
    assert (ended.returncode, (tmp_path / ".venv/installed").exists()) == (0, True)
    assert (b"gigabytes of CUDA" in ended.stderr) == (failing == "--no-deps")
