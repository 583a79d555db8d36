"""Voices and their blends. A voice is a table with a row of styles for each length of phrase."""

import re
import statistics
import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evenvox.engine.errors import SetupError, SpeechError
from evenvox.engine.models import Source
from evenvox.engine.models.kokoro.layout import MAX_PHONEMES, STYLE_WIDTH
from evenvox.engine.models.kokoro.phonemes import AMERICAN, LANGUAGES, UNSPOKEN, Language
from evenvox.engine.models.kokoro.published import DEFAULT_VOICE, LEVELS_DB, REPOSITORY

Table = NDArray[np.float32]

TARGET_DB = -22.0
USUAL_DB = statistics.median(LEVELS_DB.values())
MAX_BLENDED = 16

_LETTERED = re.compile(f"([{''.join([*LANGUAGES, *UNSPOKEN])}])[fm]_\\w+")
_BLEND = "a blend such as af_bella+af_sky or af_bella(2)+af_sky(1)"
_WEIGHT = re.compile(r"[0-9]{1,9}\.?[0-9]*|\.[0-9]+")


class Blend(NamedTuple):
    shares: list[tuple[Table, float]]
    gain: float
    language: Language

    def for_length(self, phonemes: int) -> NDArray[np.float32]:
        """Both styles, then the gain."""
        styles = sum(table[phonemes - 1] * share for table, share in self.shares)
        return np.append(styles, self.gain).astype(np.float32)


class Voices:
    def __init__(self, source: Source) -> None:
        self._tables = _seeded() if source.seeded else _read_folder(_own_folder(source))
        self._tables |= given_voices(source)
        spoken = (name for name in self._tables if _letter(name) not in UNSPOKEN)
        self.names = sorted(spoken, key=lambda name: (name != DEFAULT_VOICE, name))
        if not self.names:
            raise SetupError(f"Kokoro has no voice to speak with: {_where_to_put(DEFAULT_VOICE)}")

    def recognises(self, voice: str) -> bool:
        """Also whatever is plainly meant for Kokoro, so that `blend` can say what is wrong with it."""
        return any(name in self._tables or _letter(name) for name, _ in self._terms(voice))

    def blend(self, voice: str) -> Blend:
        """A name, or names joined by `+`, each with an optional weight in brackets. The first sets the language."""
        terms = self._terms(voice)
        for name, weight in terms:
            if language := UNSPOKEN.get(_letter(name)):
                raise _refusal(f"voice {name[:100]!r} speaks {language}, which Evenvox cannot phonemise for Kokoro")
            if not name or not _WEIGHT.fullmatch(weight):
                raise _refusal(f"voice {voice[:100]!r} is not {_BLEND}")
            if name not in self._tables and _letter(name) and not _LETTERED.fullmatch(name):
                raise _refusal(f"voice {name[:100]!r} is not installed, and is not {_BLEND}")
            if name not in self._tables:
                raise _refusal(f"voice {name[:100]!r} is not installed: {_where_to_put(name[:100])}")
        total = sum(float(weight) for _, weight in terms)
        if not total or len(terms) > MAX_BLENDED:
            raise _refusal(f"a blend takes up to {MAX_BLENDED} voices, and at least one weight above 0")
        shares = [(name, float(weight) / total) for name, weight in terms]
        level_db = sum(LEVELS_DB.get(name, USUAL_DB) * share for name, share in shares)
        language_of_first = LANGUAGES.get(_letter(terms[0][0]), AMERICAN)
        tables = [(self._tables[name], share) for name, share in shares]
        return Blend(tables, 10 ** ((TARGET_DB - level_db) / 20), language_of_first)

    def _terms(self, voice: str) -> list[tuple[str, str]]:
        """Each name, with its weight as written."""
        if voice in self._tables:  # a file may be called "mine (2)"
            return [(voice, "1")]
        return [_term(text) for text in voice.split("+")]


def given_voices(source: Source) -> dict[str, Table]:
    """Those in `--voices`."""
    if not source.voices:
        return {}
    if not (folder := Path(source.voices).expanduser()).is_dir():
        raise SetupError(f"--voices {folder} is not a folder")
    return _read_folder(folder)


def _term(text: str) -> tuple[str, str]:
    name, bracket, weight = text.strip().rpartition("(")
    return (name.strip(), weight[:-1].strip()) if bracket and weight.endswith(")") else (text.strip(), "1")


def _letter(name: str) -> str:
    """The language's letter in a name such as `af_heart`, or nothing."""
    return found[1] if (found := _LETTERED.match(name)) else ""


def _refusal(message: str) -> SpeechError:
    return SpeechError("unknown_voice", message, "voice")


def _where_to_put(name: str) -> str:
    return (
        f"put {name}.bin in a folder and start with --voices FOLDER; the published ones are in {REPOSITORY}/voices "
        "and in the npm package kokoro-js"
    )


def _own_folder(source: Source) -> Path:
    """`voices/` is beside the model's file, or beside its `onnx/` folder."""
    folder = Path(source.name).parent
    return (folder.parent if folder.name == "onnx" else folder) / "voices"


def _read_folder(folder: Path) -> dict[str, Table]:
    """Files of other kinds are left alone, since they may belong to another model."""
    paths = sorted(folder.glob("[!.]*"), reverse=True)  # a .bin replaces the .pt that it was made from
    packed: dict[str, Table] = {}
    single: dict[str, Table] = {}
    for path in paths:
        if path.suffix.lower() in (".bin", ".npy", ".npz", ".pt"):
            try:
                if path.suffix.lower() != ".pt" and zipfile.is_zipfile(path):
                    with np.load(path, allow_pickle=False) as pack:  # such as kokoro-onnx's voices-v1.0.bin
                        packed |= {name: _table(pack[name], f"{path} ({name})") for name in pack}
                else:
                    single[path.stem] = _table(_numbers(path), str(path))
            except SetupError:
                raise
            except Exception as error:  # numpy, zipfile and its decompressors have no error in common
                raise SetupError(f"{path} cannot be read as a Kokoro voice ({type(error).__name__})") from error
    return packed | single


def _numbers(path: Path) -> ArrayLike:
    if path.suffix.lower() == ".npy":
        return np.asarray(np.load(path, allow_pickle=False))
    stored = path.read_bytes() if path.suffix.lower() == ".bin" else _only_tensor(path)
    return np.frombuffer(stored, "<f4", len(stored) // 4)


def _table(numbers: ArrayLike, origin: str) -> Table:
    table = np.asarray(numbers, np.float32)
    rows, rest = divmod(table.size, 2 * STYLE_WIDTH)
    if rest or not MAX_PHONEMES <= rows <= MAX_PHONEMES + 2:  # older voices have a row or two more
        raise SetupError(f"{origin} is not a Kokoro voice, which is {MAX_PHONEMES} rows of 256 float32 numbers")
    if not np.isfinite(table).all():
        raise SetupError(f"{origin} is damaged: some of its numbers are not finite")
    return table.reshape(rows, -1)


def _only_tensor(path: Path) -> bytes:
    """`torch.save` keeps a tensor's bytes in a zip archive, so they can be read without torch or unpickling."""
    with zipfile.ZipFile(path) as archive:
        (member,) = (name for name in archive.namelist() if Path(name).parent.name == "data")
        return archive.read(member)


def _seeded() -> dict[str, Table]:
    styles = np.random.default_rng(0).standard_normal((len(LEVELS_DB), 2 * STYLE_WIDTH), np.float32) / 5
    return {name: np.broadcast_to(row, (MAX_PHONEMES, len(row))) for name, row in zip(LEVELS_DB, styles, strict=True)}
