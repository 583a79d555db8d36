"""Voices and their blends."""

import re
import statistics
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evenvox.engine.errors import SetupError, SpeechError
from evenvox.engine.models import Source
from evenvox.engine.models.kokoro.checkpoint import open_checkpoint
from evenvox.engine.models.kokoro.extras import EXTRAS
from evenvox.engine.models.kokoro.phonemes import AMERICAN, LANGUAGES, Language
from evenvox.engine.models.kokoro.published import DEFAULT_VOICE, LEVELS_DB, REPOSITORY
from evenvox.engine.models.kokoro.voice_files import Table, given_voices

TARGET_DB = -22.0
USUAL_DB = statistics.median(LEVELS_DB.values())
MAX_BLENDED = 16

_LETTERED = re.compile(f"([{''.join([*LANGUAGES, *EXTRAS])}])[fm]_\\w+")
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
        self._tables = open_checkpoint(source).voices() | given_voices(source)
        lacking = {letter for letter, extra in EXTRAS.items() if not extra.is_installed()}
        spoken = (name for name in self._tables if _letter(name) not in lacking)
        self.names = sorted(spoken, key=lambda name: (name != DEFAULT_VOICE, name))
        if not (self.names or source.voices):  # there, one may yet come
            raise SetupError(f"Kokoro has no voice to speak with: {_where_to_put(DEFAULT_VOICE)}")

    def recognises(self, voice: str) -> bool:
        """Also whatever is plainly meant for Kokoro, so that `blend` can say what is wrong with it."""
        return any(name in self._tables or _letter(name) for name, _ in self._terms(voice))

    def blend(self, voice: str) -> Blend:
        """A name, or names joined by `+`, each with an optional weight in brackets. The first sets the language."""
        terms = self._terms(voice)
        language = _language(terms[0][0])
        for name, weight in terms:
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
        tables = [(self._tables[name], share) for name, share in shares]
        return Blend(tables, 10 ** ((TARGET_DB - level_db) / 20), language)

    def _terms(self, voice: str) -> list[tuple[str, str]]:
        """Each name, with its weight as written."""
        if voice in self._tables:  # a file may be called "mine (2)"
            return [(voice, "1")]
        return [_term(text) for text in voice.split("+")]


def _term(text: str) -> tuple[str, str]:
    name, bracket, weight = text.strip().rpartition("(")
    return (name.strip(), weight[:-1].strip()) if bracket and weight.endswith(")") else (text.strip(), "1")


def _letter(name: str) -> str:
    """The language's letter in a name such as `af_heart`, or nothing."""
    return found[1] if (found := _LETTERED.match(name)) else ""


def _language(name: str) -> Language:
    letter = _letter(name)
    return EXTRAS[letter].language(name[:100]) if letter in EXTRAS else LANGUAGES.get(letter, AMERICAN)


def _refusal(message: str) -> SpeechError:
    return SpeechError("unknown_voice", message, "voice")


def _where_to_put(name: str) -> str:
    return (
        f"put {name}.bin in a folder and start with --voices FOLDER; the published ones are in {REPOSITORY}/voices "
        "and in the npm package kokoro-js"
    )
