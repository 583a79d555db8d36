"""A model that says nothing, with a language for each voice."""

from evenvox.engine.models.card import Card, Narrator


class Mute(Narrator):
    def phrases(self, sentence):
        return []


class Polyglot(Card):
    max_chars = 200
    load = usual_seconds = None

    def __init__(self, model_id, **languages):
        self.id, self.voices = model_id, languages

    def language_of(self, voice):
        return self.voices[voice]

    def narrator(self, voice, options):
        return Mute()
