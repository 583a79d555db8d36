"""Keeps finished blocks beside the output, so that the same command can go on after an interruption."""

import hashlib
import os
import shutil
import struct
import time
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import chain
from pathlib import Path

import msgspec
import numpy as np
from filelock import FileLock, Timeout

from evenvox import engine
from evenvox.clients.files.atomic import remove_scratch_files, written_atomically
from evenvox.engine.errors import SetupError
from evenvox.engine.speech import Speech

# What comes this many times faster than real time is made again about as quickly as a disk would store it.
NOT_WORTH_KEEPING_SPEED = 500
_DECIDING_BYTES = 2**24
_SAME_VOICE = 0.02  # the difference that rounding may make, as a share of the level
_NUMBER = struct.Struct("<I")


class Checkpoints:
    """The blocks of one job. Each file is a server's reading, then chunks, each after its length, then a CRC."""

    def __init__(self, work_folder: Path, job: object, voice_sample: bytes) -> None:
        """`job` is all that decides the audio, but for the model's files, for which `voice_sample` stands."""
        key = hashlib.sha256(msgspec.msgpack.encode([_version(), job], order="sorted")).hexdigest()[:32]
        self._folder = work_folder / key
        sample = self._folder / "voice.pcm"
        is_same_voice = sample.exists() and _sound_alike(sample.read_bytes(), voice_sample)
        self.found_other_work = any(not is_same_voice for _ in work_folder.glob("*/*.block"))
        if not is_same_voice:
            shutil.rmtree(self._folder, ignore_errors=True)
            self._folder.mkdir(parents=True)
            sample.write_bytes(voice_sample)
        remove_scratch_files(self._folder)
        self.numbers = {int(path.stem) for path in self._folder.glob("*.block")}

    def load(self, number: int, reading: Callable[[], bytes]) -> Iterator[Speech] | None:
        """None unless it is there, whole, and was read in the same words."""
        if number not in self.numbers or not _is_whole(path := self._path(number)):
            return None
        records = _records(path)
        if next(records) != reading():
            records.close()
            return None
        return (msgspec.msgpack.decode(record, type=Speech) for record in records)

    def keeping(self, number: int, chunks: Iterator[Speech], reading: Callable[[], bytes]) -> Iterator[Speech]:
        """Passes the chunks on. Their start tells whether they come slowly enough to be worth keeping."""
        held, held_bytes, seconds, waited = [], 0, 0.0, 0.0
        while held_bytes < _DECIDING_BYTES:
            asked_at, chunk = time.monotonic(), next(chunks, None)
            waited += time.monotonic() - asked_at
            if chunk is None:
                break
            held.append(chunk)
            held_bytes, seconds = held_bytes + len(chunk.pcm), seconds + chunk.seconds
            yield chunk
        if seconds > waited * NOT_WORTH_KEEPING_SPEED:
            held.clear()
            yield from chunks
            return
        with written_atomically(self._path(number)) as scratch, scratch.open("wb") as file:
            crc = 0

            def write(records: Iterable[bytes]) -> None:
                nonlocal crc
                for part in chain.from_iterable((_NUMBER.pack(len(record)), record) for record in records):
                    file.write(part)
                    crc = zlib.crc32(part, crc)

            write(chain([reading()], map(msgspec.msgpack.encode, held)))
            held.clear()
            for chunk in chunks:
                write([msgspec.msgpack.encode(chunk)])
                yield chunk
            file.write(_NUMBER.pack(crc))

    def _path(self, number: int) -> Path:
        return self._folder / f"{number}.block"


@contextmanager
def claimed(work_folder: Path, output: Path, tell: Callable[[str], object]) -> Iterator[None]:
    """Keeps other runs out. The folder goes after success, or if it holds nothing to go on from."""
    work_folder.mkdir(0o700, exist_ok=True)
    lock = FileLock(work_folder / "lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise SetupError(f"another evenvox say is writing {output}") from None
    is_finished = False
    try:
        yield
        is_finished = True
    finally:
        if is_finished or not any(work_folder.glob("*/*.block")):
            shutil.rmtree(work_folder, ignore_errors=True)
        else:
            with suppress(OSError):  # after SIGHUP there is no terminal
                tell(f"The speech so far is kept in {work_folder}. The same command goes on from there.")
        lock.release()


@cache
def _version() -> bytes:
    """The code itself, since a checkout changes while its version number does not, and the libraries that read text."""
    from importlib.metadata import version

    digest = hashlib.sha256(" ".join(map(version, ("espeakng-loader", "num2words", "sentencex", "torch"))).encode())
    for path in sorted(chain(Path(engine.__file__).parent.rglob("*"), Path(__file__).parent.glob("*.py"))):
        if path.suffix != ".pyc" and path.is_file():
            digest.update(path.read_bytes())
    return digest.digest()


def _sound_alike(first: bytes, second: bytes) -> bool:
    if len(first) != len(second):
        return False
    one, other = (np.frombuffer(pcm, np.int16).astype(np.float32) for pcm in (first, second))
    return bool(np.square(one - other).sum() <= _SAME_VOICE**2 * np.square(one).sum())


def _is_whole(path: Path) -> bool:
    with path.open("rb") as file:
        crc, left = 0, os.fstat(file.fileno()).st_size - _NUMBER.size
        while left > 0 and (data := file.read(min(left, 2**20))):
            crc, left = zlib.crc32(data, crc), left - len(data)
        return file.tell() > 0 and file.read() == _NUMBER.pack(crc)


def _records(path: Path) -> Generator[bytes, None, None]:
    with path.open("rb") as file:
        end = os.fstat(file.fileno()).st_size - _NUMBER.size
        while file.tell() < end:
            yield file.read(*_NUMBER.unpack(file.read(_NUMBER.size)))
