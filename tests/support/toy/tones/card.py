from evenvox.engine.errors import SpeechError
from evenvox.engine.models.card import Card, Narrator, Phrase
from evenvox.engine.options import validated

from . import ToneOptions

LETTER_SECONDS = 0.05


def prepare(source):
    return source  # there is nothing to fetch


class ToneCard(Card):
    id = "tones"
    voices = ("sine",)
    language = "en"
    sample_rate = 16_000
    max_chars = 100

    def __init__(self, source):
        pass

    def usual_seconds(self, phrase):
        return len(phrase.tokens) * LETTER_SECONDS

    def narrator(self, voice, options):
        if options.timestamps:
            raise SpeechError("invalid_request", "tones have no words to time", "timestamps")
        return ToneNarrator(validated(ToneOptions, options.own).pitch)

    def load(self, runtime):
        from .model import Tones

        return Tones(self.sample_rate, round(self.sample_rate * LETTER_SECONDS), runtime)


class ToneNarrator(Narrator):
    def __init__(self, pitch):
        self._pitch = pitch

    def phrases(self, sentence):
        tokens = [ord(letter) for letter in sentence.text if letter.isalpha()]
        return [Phrase(tokens)] if tokens else []

    def details(self, phrase):
        return self._pitch.to_bytes(2)
