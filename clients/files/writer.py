"""What every format's writer is."""

from typing import IO

# After each write, a thread must win the GIL back from a busy event loop, so writes are few and large.
BLOCK_BYTES = 2**22
MAX_THREADS = 8  # PyAV takes the GIL around every frame, which leaves more of them little to gain


class Writer:
    """This one writes the samples as they are. One thread at a time may use a writer, and its calls block."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def write(self, pcm: bytes | memoryview) -> None:
        self._file.write(pcm)

    def finish(self) -> None:
        """Completes the file."""

    def close(self) -> None:
        """Frees what it holds, finished or not. The file stays open."""
