"""The languages whose phonemizers come with an extra."""

from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import NamedTuple

from evenvox.engine.errors import SpeechError
from evenvox.engine.models.kokoro.phonemes import Language


class Extra(NamedTuple):
    name: str
    language_name: str
    package: str

    def is_installed(self) -> bool:
        return _has(self.package)

    def language(self, voice: str) -> Language:
        if not self.is_installed():
            message = f"voice {voice!r} speaks {self.language_name}: run `pip install '.[{self.name}]'` in the clone"
            raise SpeechError("unknown_voice", message, "voice")
        language: Language = import_module(f".{self.language_name.lower()}", __package__).LANGUAGE
        return language


EXTRAS = {"j": Extra("ja", "Japanese", "pyopenjtalk"), "z": Extra("zh", "Mandarin", "rjieba")}
"""By the first letter of a voice's name."""


@cache
def _has(package: str) -> bool:
    return find_spec(package) is not None
