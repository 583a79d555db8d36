"""misaki's pronouncing dictionaries: fetched once, and kept as a hash table that all front ends share."""

import hashlib
import io
import json
import logging
import os
import weakref
import zipfile
import zlib
from array import array
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path

import numpy as np
from safetensors.numpy import save

from evenvox.engine.errors import SetupError
from evenvox.engine.models.common import cache
from evenvox.engine.models.kokoro.published import MISAKI_SHA256, MISAKI_URL, MISAKI_WHEEL

log = logging.getLogger(__name__)

Entry = dict[str, str]
"""Phonemes by part of speech, always with a "DEFAULT". They are empty where the word is spelled out."""
GUESSED = "SILVER"
"""A key of the entries that misaki's makers did not check."""

_ACCENTS = {"en-us": "us", "en-gb": "gb"}
_BUCKETS = 2**15
_PATIENCE_SECONDS = 10
_AS_IN_TRAINING = str.maketrans("ɾʔ", "Tt")


def location() -> Path:
    return cache.location("misaki-1", MISAKI_SHA256[:16])


def prepare(folders: Sequence[Path]) -> None:
    """From a copy of the wheel in one of `folders`, or else from the network. Kokoro can speak without them."""
    try:
        cache.filled(location(), lambda: _table(_wheel(folders)))
    except SetupError as error:
        log.warning("Kokoro will say English less well, with espeak-ng's phonemes alone: %s", error)


class Dictionary:
    """The file holds where each bucket starts, and then the buckets: lines of an accent, a word and its entry."""

    def __init__(self, path: Path, tag: str) -> None:
        # Read a bucket at a time: the pages of a mapping would count towards each process's memory.
        self._file = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._file)
        start = 8 + int.from_bytes(os.pread(self._file, 8, 0), "little")  # past the header of safetensors
        self._starts = array("I", os.pread(self._file, 4 * (_BUCKETS + 1), start))
        self._lines = start + 4 * (_BUCKETS + 1)
        self._accent = _ACCENTS[tag]

    def exact(self, word: str) -> Entry | None:
        key = _key(self._accent, word)
        bucket = zlib.crc32(key) % _BUCKETS
        start, end = self._starts[bucket : bucket + 2]
        _, found, rest = os.pread(self._file, end - start, self._lines + start).partition(key)
        if not found:
            return None
        default, *others = rest.partition(b"\n")[0].decode().split("\t")
        return {"DEFAULT": default} | dict(zip(others[::2], others[1::2], strict=True))

    def get(self, word: str) -> Entry | None:
        """Whether or not it begins with a capital."""
        return self.exact(word) or self.exact(_other_case(word))


def _other_case(word: str) -> str:
    if len(word) < 2:
        return word
    return word.capitalize() if word.islower() else word.lower() if word == word.capitalize() else word


def _key(accent: str, word: str) -> bytes:
    return f"\n{accent}{word}\t".encode(errors="replace")


def _wheel(folders: Sequence[Path]) -> bytes:
    copy = next((folder / MISAKI_WHEEL for folder in folders if (folder / MISAKI_WHEEL).is_file()), None)
    content = copy.read_bytes() if copy else _download()
    if hashlib.sha256(content).hexdigest() != MISAKI_SHA256:
        raise SetupError(f"{copy or MISAKI_URL} does not match the checksum of the published {MISAKI_WHEEL}")
    return content


def _download() -> bytes:
    import httpx
    from huggingface_hub import constants

    advice = f"put {MISAKI_WHEEL} beside the model or in --voices"
    if constants.HF_HUB_OFFLINE:
        raise SetupError(f"its dictionaries are not in the cache, and HF_HUB_OFFLINE is set; {advice}")
    try:
        return httpx.get(MISAKI_URL, follow_redirects=True, timeout=_PATIENCE_SECONDS).raise_for_status().content
    except httpx.HTTPError as error:
        cause = f"{type(error).__name__}: {error}".splitlines()[0][:80]
        raise SetupError(f"cannot fetch its dictionaries ({cause}); check the network, or {advice}") from error


def _table(wheel: bytes) -> bytes:
    buckets = [bytearray() for _ in range(_BUCKETS)]
    with zipfile.ZipFile(io.BytesIO(wheel)) as archive:
        for accent in _ACCENTS.values():
            for word, fields in _entries(archive, accent):
                key = _key(accent, word)
                buckets[zlib.crc32(key) % _BUCKETS] += key + "\t".join(fields).encode()
    starts = np.array(list(accumulate(map(len, buckets), initial=0)), np.uint32)
    return save({"table": np.frombuffer(b"".join([starts.tobytes(), *buckets, b"\n"]), np.uint8)})


def _entries(archive: zipfile.ZipFile, accent: str) -> Iterator[tuple[str, list[str]]]:
    gold = json.loads(archive.read(f"misaki/data/{accent}_gold.json"))
    for word, entry in gold.items():
        parts = entry if isinstance(entry, dict) else {"DEFAULT": entry}
        spelled = {part: (phonemes or "").translate(_AS_IN_TRAINING) for part, phonemes in parts.items()}
        yield word, [spelled.pop("DEFAULT"), *(field for pair in spelled.items() for field in pair)]
    for word, phonemes in json.loads(archive.read(f"misaki/data/{accent}_silver.json")).items():
        if word not in gold and _other_case(word) not in gold:
            yield word, [phonemes.translate(_AS_IN_TRAINING), GUESSED, ""]
