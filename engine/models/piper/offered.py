"""The card of a published voice that has yet to be fetched."""

from typing import NoReturn

from evenvox.engine.errors import SpeechError
from evenvox.engine.models.card import Card, Narrator, Phrase
from evenvox.engine.models.piper.catalogue import Offer
from evenvox.engine.models.piper.config import MAX_CHARS
from evenvox.engine.models.piper.names import title_of
from evenvox.engine.options import Options
from evenvox.engine.text import Sentence


class OfferedCard(Card, Narrator):
    """Stands for the voice in listings and in a request's choice. The real card replaces it before any speech."""

    is_installed = False
    max_chars, takes_phonemes = MAX_CHARS, True

    def __init__(self, offer: Offer, architecture: str) -> None:
        """Until its own is known, admission counts it under any served `architecture`."""
        self.architecture = architecture
        self.id, self.language = offer.key, offer.language.code.lower().replace("_", "-")
        self.sample_rate = 16000 if offer.quality.endswith("low") else 22050  # the rare other one is resampled
        self.voices, self.speakers = [self.id], offer.speaker_id_map

    def has_voice(self, name: str) -> bool:
        return name.startswith(self.id) and (name == self.id or name.removeprefix(f"{self.id}:") in self.speakers)

    def title_of(self, voice: str) -> str:
        return title_of(self.id, voice)

    def usual_seconds(self, phrase: Phrase) -> float:
        raise self._absence()

    def narrator(self, voice: str, options: Options) -> Narrator:
        return self

    def phrases(self, sentence: Sentence) -> list[Phrase]:
        raise self._absence()

    def load(self, runtime: object) -> NoReturn:
        raise self._absence()

    def _absence(self) -> SpeechError:
        return SpeechError("unknown_voice", f"voice {self.id!r} has not been fetched yet: have it speak first", "voice")
