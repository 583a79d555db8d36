"""Times `evenvox say` by watching its file grow, which leaves out the start of the process."""

import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from evenvox.bench.errors import BenchError
from evenvox.bench.load.launch import EVENVOX
from evenvox.bench.matrix.memory import MemoryMonitor

_POLL_SECONDS = 0.001
_START_SECONDS = 600.0  # a long text has the model compiled first
_MOST_HEADER_BYTES = 128


@dataclass(frozen=True)
class Said:
    start_seconds: float
    """Until it opened its file. The other times run from then."""
    first_audio_seconds: float | None
    seconds: float
    file_bytes: int
    finished: bool
    peak_memory_mib: float | None


def say(file_name: str, content: bytes, arguments: Sequence[str], api_key: str | None, limit_seconds: float) -> Said:
    """Speak that file into a WAV file, or as much of it as `limit_seconds` allow."""
    with tempfile.TemporaryDirectory() as name, tempfile.TemporaryFile("a+", errors="replace") as log:
        source, folder = Path(name, file_name), Path(name, "audio")
        source.write_bytes(content)
        folder.mkdir()
        output = folder / "said.wav"
        command = [*EVENVOX, "say", "-i", str(source), "-o", str(output), *arguments]
        env = os.environ | ({"EVENVOX_API_KEY": api_key} if api_key else {})
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=env) as process:
            try:
                said = _watch(process, output, limit_seconds)
            finally:
                process.kill()
        if said is None:
            log.seek(0)
            raise BenchError(f"evenvox say wrote no file. {log.read().strip()[-300:]}".strip())
        return said


def _watch(process: subprocess.Popen[bytes], output: Path, limit_seconds: float) -> Said | None:
    """The file has another name until it is complete."""
    launched_at = time.monotonic()
    while _size(output.parent) is None:
        if process.poll() is not None or time.monotonic() > launched_at + _START_SECONDS:
            return None
        time.sleep(_POLL_SECONDS)
    opened_at, first_audio_seconds, size = time.monotonic(), None, 0
    with MemoryMonitor(process.pid) as memory:
        while True:
            has_ended, finished = process.poll() is not None, output.exists()
            seconds, size = time.monotonic() - opened_at, _size(output.parent) or size
            if first_audio_seconds is None and size > _MOST_HEADER_BYTES:
                first_audio_seconds = seconds
            if finished or seconds > limit_seconds:
                break
            if has_ended:
                return None
            time.sleep(_POLL_SECONDS)
    return Said(opened_at - launched_at, first_audio_seconds, seconds, size, finished, memory.peak_mib)


def _size(folder: Path) -> int | None:
    with suppress(FileNotFoundError, StopIteration):  # it is being renamed, or is not there yet
        return next(filter(Path.is_file, folder.iterdir())).stat().st_size
    return None
