"""A Piper voice as front ends see it: its speakers, and text to token ids."""

import re
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, cast

from evenvox.engine.models import Source
from evenvox.engine.models.card import Card, Narrator, Phrase
from evenvox.engine.models.common.speed import CLEAR_SPEEDS
from evenvox.engine.models.piper.config import MAX_CHARS, architecture_of, read_config
from evenvox.engine.models.piper.names import title_of

if TYPE_CHECKING:
    from evenvox.engine.models.piper.model import Piper
    from evenvox.engine.models.piper.narrator import Tokenizer
    from evenvox.engine.options import Options
    from evenvox.engine.runtime import Runtime
    from evenvox.engine.stage import Model

TOKENS_PER_SECOND = 37
_LOCALE = re.compile(r"([a-z]+)_([A-Z]{2})-")


class PiperCard(Card):
    max_chars = MAX_CHARS
    speeds = CLEAR_SPEEDS
    takes_phonemes = True

    def __init__(self, source: Source) -> None:
        self.weights, path = source.name, Path(source.name)
        self.config = read_config(path)
        self.id, self.architecture = path.stem, architecture_of(path, self.config)
        self.sample_rate = self.config.sample_rate
        self.language = _language_of(self.id, self.config.espeak_voice)
        self.speakers = self.config.speakers
        speakers = {f"{self.id}:{name}": number for name, number in self.speakers.items()}
        self.voices = self._speakers = {self.id: self.config.default_speaker} | speakers

    def title_of(self, voice: str) -> str:
        return title_of(self.id, voice)

    @cached_property
    def tokenizer(self) -> "Tokenizer":
        """Imported late, since a worker would spend a quarter of a second on the text reader and never use it."""
        from evenvox.engine.models.piper.narrator import Tokenizer

        return Tokenizer(self.config)

    def usual_seconds(self, phrase: Phrase) -> float:
        return len(phrase.tokens) / TOKENS_PER_SECOND

    def narrator(self, voice: str, options: "Options") -> Narrator:
        from evenvox.engine.models.piper.narrator import PiperNarrator

        if options.language:
            self.tokenizer.phonemes("", options.language)  # refuses an unknown one before any audio
        return PiperNarrator(self.tokenizer, self._speakers[voice], options, self.id, self.language)

    def load(self, runtime: "Runtime") -> "Model":
        from evenvox.engine.models.piper.model import Piper
        from evenvox.engine.models.piper.networks import Networks

        networks = Networks(self.config, runtime)
        voice = networks.read(Path(self.weights), self.config)
        runtime.residents.add(self.weights, voice)
        return Piper(networks, voice, self.config, runtime)

    def join(self, model: "Model", runtime: "Runtime") -> None:
        runtime.residents.add(self.weights, cast("Piper", model).read(self.weights))


def _language_of(name: str, espeak_voice: str) -> str:
    """The region is taken from a name such as en_US-john-medium, since that voice was trained on espeak's `en`."""
    tag, locale = espeak_voice.lower().replace("_", "-"), _LOCALE.match(name)
    return f"{locale[1]}-{locale[2].lower()}" if locale and locale[1] == tag.partition("-")[0] else tag
