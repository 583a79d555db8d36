"""Finds the files that kill the child which reads them, and keeps them from stopping every later change."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from evenvox.engine.models import Stamp


class Quarantine:
    def __init__(self) -> None:
        self._suspects: set[Path] = set()
        self._culprits: dict[Path, set[Stamp]] = {}
        """Each one's files, until any of them changes."""

    def admitted(self, stamps: list[Stamp]) -> list[Stamp]:
        """Without the culprits, and with one suspect at a time."""
        voices = _by_voice(stamps)
        self._culprits = {voice: files for voice, files in self._culprits.items() if voices.get(voice) == files}
        self._suspects &= voices.keys()
        held_back = {*self._culprits, *sorted(self._suspects)[1:]}
        return [stamp for stamp in stamps if _voice_of(stamp) not in held_back]

    def acquit(self, tried: list[Stamp]) -> None:
        self._suspects -= _by_voice(tried).keys()

    def accuse(self, tried: list[Stamp], harmless: list[Stamp]) -> list[Stamp]:
        """Returns the culprit's files, once there is only one that it can be."""
        self._suspects |= (new := set(_by_voice(set(tried) - set(harmless))))
        if len(new) != 1:
            return []
        self._suspects.remove(voice := new.pop())
        self._culprits[voice] = _by_voice(tried)[voice]
        return [stamp for stamp in tried if stamp in self._culprits[voice]]


def _by_voice(stamps: Iterable[Stamp]) -> dict[Path, set[Stamp]]:
    voices = defaultdict(set)
    for stamp in stamps:
        voices[_voice_of(stamp)].add(stamp)
    return voices


def _voice_of(stamp: Stamp) -> Path:
    return stamp.path.with_name(stamp.path.name.removesuffix(".json")).with_suffix("")
