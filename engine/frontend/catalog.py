"""The models and voices on offer."""

import re
from collections.abc import Mapping, Sequence

from evenvox.engine.errors import SetupError, SpeechError, some_of
from evenvox.engine.models.card import Card, Narrator
from evenvox.engine.options import Options
from evenvox.engine.text import Lexicon, Sentence, TextStream, load_language

# Clients made for OpenAI and Cartesia send these names, and some refuse to send others. A served name always wins.
ANY_MODEL = re.compile(r"(tts-1|gpt-realtime|gpt-4o(-mini)?-(tts|realtime)|sonic)(-.+)?")
# Each with its namesake among Kokoro's voices. Where none is served, it means the default voice.
OPENAI_VOICES: dict[str, tuple[str, ...]] = {
    "alloy": ("af_alloy",), "echo": ("am_echo",), "fable": ("bm_fable",), "nova": ("af_nova",), "onyx": ("am_onyx",),
    "ash": (), "ballad": (), "cedar": (), "coral": (), "marin": (), "sage": (), "shimmer": (), "verse": (),
}  # fmt: skip


class Catalog:
    def __init__(self, cards: Sequence[Card], lexicon: Mapping[str, str] | None = None) -> None:
        self.cards: dict[str, Card] = {}
        try:
            self._lexicon = Lexicon(lexicon) if lexicon else None
        except ValueError as error:
            raise SetupError(f"cannot use the lexicon: {error}") from error
        for card in cards:
            if self.cards.setdefault(card.id, card) is not card:
                raise SetupError(f"two models are named {card.id}: rename one file, or give it once")
            self._warm_up(card)

    def voices(self) -> list[tuple[str, Card]]:
        return [(voice, card) for card in self.cards.values() for voice in card.voices]

    def find_voice(self, options: Options) -> tuple[Card, str]:
        """A voice alone selects its model; a model alone, its first voice; neither, the first model."""
        cards, voice = self.cards_called(options.model), options.voice
        for name in () if voice is None else (voice, *OPENAI_VOICES.get(voice, ())):
            for card in cards:
                if card.has_voice(name):
                    return card, name
        if voice is None or voice in OPENAI_VOICES:
            return cards[0], next(iter(cards[0].voices))
        allowed = some_of([name for card in cards for name in card.voices])
        raise SpeechError("unknown_voice", f"voice {voice[:100]!r} is not one of {allowed}", "voice")

    def choose(self, options: Options) -> tuple[Card, Narrator]:
        card, voice = self.find_voice(options)
        return card, card.narrator(voice, options)

    def open(self, options: Options) -> tuple[Card, Narrator, TextStream]:
        """What `choose` gives, and the stream that turns the request's text into that model's sentences."""
        card, voice = self.find_voice(options)
        narrator = card.narrator(voice, options)
        own, asked = card.language_of(voice), options.language
        text = TextStream(
            language=asked if asked and not own.startswith(f"{asked}-") else own,  # "en" leaves a British voice British
            max_chars=card.max_chars,
            normalize=options.normalize,
            lexicon=self._lexicon_with(options.lexicon) if options.lexicon else self._lexicon,
            keep_tags=card.tags,
        )
        return card, narrator, text

    def cards_called(self, model: str | None) -> list[Card]:
        if model in self.cards:
            return [self.cards[model]]
        if model is None or ANY_MODEL.fullmatch(model):
            return list(self.cards.values())
        raise SpeechError("unknown_model", f"model {model!r} is not one of {some_of(self.cards)}", "model")

    def _lexicon_with(self, entries: Mapping[str, str]) -> Lexicon:
        try:
            return Lexicon(entries, self._lexicon)
        except ValueError as error:
            raise SpeechError("invalid_request", str(error), "lexicon") from error

    def _warm_up(self, card: Card) -> None:
        for language in set(map(card.language_of, card.voices)):
            load_language(language)
        try:
            self.choose(Options(model=card.id))[1].phrases(Sentence("One.", (), 0.0))
        except SpeechError as error:
            raise SetupError(f"{card.id}: {error.message}") from error


def next_sentence(text: TextStream) -> Sentence | None:
    try:
        return text.pop()
    except ValueError as error:
        raise SpeechError("invalid_request", f"in the text, {error}", "text") from error
