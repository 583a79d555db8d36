"""Reads voices from a folder. A voice is a table with a row of styles for each length of phrase."""

import lzma
import tokenize
import zipfile
import zlib
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evenvox.engine.errors import SetupError
from evenvox.engine.models import Source
from evenvox.engine.models.common.checkpoints import BadData, blaming, parsing, printable
from evenvox.engine.models.common.voice_folder import VoiceFolder, stamps_in
from evenvox.engine.models.kokoro.layout import MAX_PHONEMES, STYLE_WIDTH
from evenvox.engine.models.kokoro.published import MISAKI_WHEEL

Table = NDArray[np.float32]

# numpy, zipfile and its decompressors have no error in common.
_REJECTIONS = (
    *(ValueError, EOFError, MemoryError, SyntaxError, tokenize.TokenError),
    *(zipfile.BadZipFile, RuntimeError, zlib.error, lzma.LZMAError, OSError),
)


def given_voices(source: Source, folder: VoiceFolder | None = None) -> dict[str, Table]:
    """Those in `--voices`."""
    (folder := folder or VoiceFolder.of(source)).welcome.add(MISAKI_WHEEL)
    return _read(folder)


def read_folder(path: Path) -> dict[str, Table]:
    """A checkpoint's own voices, where a bad file is a fault of the model."""
    voices = _read(folder := VoiceFolder(stamps_in(path) if path.is_dir() else ()))
    for problem in folder.problems.values():
        raise SetupError(problem)
    return voices


def _read(folder: VoiceFolder) -> dict[str, Table]:
    packed: dict[str, Table] = {}
    single: dict[str, Table] = {}

    def read(name: str, paths: list[Path]) -> bool:
        for path in sorted(paths, reverse=True):  # a .bin replaces the .pt that it was made from
            with blaming(path, "is not a Kokoro voice"):
                is_pack = path.suffix.lower() != ".pt" and zipfile.is_zipfile(path)
                with parsing(*_REJECTIONS, cause="its numbers cannot be read"):  # numpy would advise unpickling
                    found = _pack(path) if is_pack else {name: _numbers(path)}
                tables = {printable(each): _table(each, found[each]) for each in found}
            if is_pack:
                packed.update(tables | packed)  # the first by name wins
            else:
                single.update(tables)
        return True

    folder.read((".bin", ".npy", ".npz", ".pt"), read)
    return packed | single


def _pack(path: Path) -> dict[str, ArrayLike]:
    """Such as kokoro-onnx's voices-v1.0.bin."""
    with np.load(path, allow_pickle=False) as pack:
        return dict(pack)


def _numbers(path: Path) -> ArrayLike:
    if path.suffix.lower() == ".npy":
        return np.asarray(np.load(path, allow_pickle=False))
    stored = path.read_bytes() if path.suffix.lower() == ".bin" else _only_tensor(path)
    return np.frombuffer(stored, "<f4", len(stored) // 4)


def _table(name: str, numbers: ArrayLike) -> Table:
    with parsing(ValueError, TypeError, cause=f"{name} is not numbers"):
        table = np.asarray(numbers, np.float32)
    rows, rest = divmod(table.size, 2 * STYLE_WIDTH)
    if rest or not MAX_PHONEMES <= rows <= MAX_PHONEMES + 2:  # older voices have a row or two more
        raise BadData(f"{name} is not {MAX_PHONEMES} rows of 256 float32 numbers")
    if not np.isfinite(table).all():
        raise BadData(f"some numbers of {name} are not finite")
    return table.reshape(rows, -1)


def _only_tensor(path: Path) -> bytes:
    """`torch.save` keeps a tensor's bytes in a zip archive, so they can be read without torch or unpickling."""
    with zipfile.ZipFile(path) as archive:
        (member,) = (name for name in archive.namelist() if Path(name).parent.name == "data")
        return archive.read(member)
