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
from evenvox.engine.models.kokoro.layout import MAX_PHONEMES, STYLE_WIDTH

Table = NDArray[np.float32]

# numpy, zipfile and its decompressors have no error in common.
_REJECTIONS = (
    *(ValueError, EOFError, MemoryError, SyntaxError, tokenize.TokenError),
    *(zipfile.BadZipFile, RuntimeError, zlib.error, lzma.LZMAError, OSError),
)


def given_voices(source: Source) -> dict[str, Table]:
    """Those in `--voices`."""
    if not source.voices:
        return {}
    if not (folder := Path(source.voices).expanduser()).is_dir():
        raise SetupError(f"--voices {folder} is not a folder")
    return read_folder(folder)


def read_folder(folder: Path) -> dict[str, Table]:
    """Files of other kinds are left alone, since they may belong to another model."""
    packed: dict[str, Table] = {}
    single: dict[str, Table] = {}
    for path in sorted(folder.glob("[!.]*"), reverse=True):  # a .bin replaces the .pt that it was made from
        if path.suffix.lower() in (".bin", ".npy", ".npz", ".pt"):
            with blaming(path, "is not a Kokoro voice"):
                is_pack = path.suffix.lower() != ".pt" and zipfile.is_zipfile(path)
                with parsing(*_REJECTIONS, cause="its numbers cannot be read"):  # numpy would advise unpickling
                    found = _pack(path) if is_pack else {path.stem: _numbers(path)}
                (packed if is_pack else single).update({printable(name): _table(name, found[name]) for name in found})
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
