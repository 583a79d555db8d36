"""The models and voices on offer, and what a request's model, voice, language and own options mean among them."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from evenvox.engine.errors import SetupError, SpeechError, not_one_of
from evenvox.engine.models import families
from evenvox.engine.models.card import Card, Narrator
from evenvox.engine.models.common.polyglot import PolyglotCard
from evenvox.engine.options import Options, not_a_field, validated
from evenvox.engine.text import Dialect, Lexicon, Sentence, TextStream, load_language
from evenvox.engine.text.languages import find_language

# Clients made for other services send these names, and some refuse to send others. A served name always wins.
ANY_MODEL = re.compile(r"(tts-1|gpt-realtime|gpt-4o(-mini)?-(tts|realtime)|sonic|aura)(-.+)?|eleven_.+")
# Each with its namesake among Kokoro's voices. Where none is served, it means the default voice.
OPENAI_VOICES: dict[str, tuple[str, ...]] = {
    "alloy": ("af_alloy",), "echo": ("am_echo",), "fable": ("bm_fable",), "nova": ("af_nova",), "onyx": ("am_onyx",),
    "ash": (), "ballad": (), "cedar": (), "coral": (), "marin": (), "sage": (), "shimmer": (), "verse": (),
}  # fmt: skip
CLIENTS_DEFAULT_LANGUAGE = "en"
_NARRATOR_FIELDS = Options.model_fields.keys() - {"language", "lexicon"}


class Catalog:
    def __init__(self, cards: Sequence[Card], lexicon: Mapping[str, str] | None = None) -> None:
        self.option_families: dict[str, list[str]] = {}
        """Each of the families' own options, served or not, and the families that have it."""
        for name, family in families().items():
            for option in family.options.model_fields if family.options else ():
                self.option_families.setdefault(option, []).append(name)
        try:
            self._lexicon = Lexicon(lexicon) if lexicon else None
        except ValueError as error:
            raise SetupError(f"cannot use the lexicon: {error}") from error
        self.set_cards(cards)

    def set_cards(self, cards: Sequence[Card]) -> None:
        """An utterance goes on with the card that it has."""
        self.cards = {card.id: card for card in cards}

    def warm_up(self, card: Card) -> None:
        """So that no request pays for what is loaded at first use."""
        load_languages(card)
        try:
            if card.voices:
                self.choose(Options(model=card.id))[1].phrases(Sentence("One.", (), 0.0))
        except SpeechError as error:
            raise SetupError(f"{card.id}: {error.message}") from error

    def warm_up_every_language(self, card: Card) -> None:
        """Some take most of a second and over 100 MB, for which `warm_up` lets their first request wait."""
        voices = {card.language_of(voice): voice for voice in card.voices}
        for language, voice in voices.items() if len(voices) > 1 else ():
            load_language(language)
            with suppress(SpeechError):  # a request for that voice is told
                self.choose(Options(model=card.id, voice=voice))[1].phrases(Sentence("1 一.", (), 0.0))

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
            for card in cards:
                for name in card.voices:
                    return card, name
        if not (names := [name for card in cards for name in card.voices]):
            raise SpeechError("unknown_voice", f"{cards[0].id} has no voice yet: put one in --voices", "voice")
        raise SpeechError("unknown_voice", not_one_of("voice", voice or "", names), "voice")

    def settle(self, options: Options) -> tuple[Card, str, Options]:
        """The card, the voice, and the options to give its `narrator`, in this process or another."""
        card, voice = self.find_voice(options)
        # "en" leaves an American voice American: a tag that the voice's own begins with asks for nothing else.
        tag = _plain_tag(options.language or "")
        is_own = not tag or (f"{card.language_of(voice)}-".startswith(f"{tag}-") and not isinstance(card, PolyglotCard))
        fields = {name: getattr(options, name) for name in _NARRATOR_FIELDS} | self._own_options(card, options)
        return card, voice, validated(Options, fields | {"language": None if is_own else tag})

    def choose(self, options: Options) -> tuple[Card, Narrator]:
        card, voice, settled = self.settle(options)
        return card, card.narrator(voice, settled)

    def open(self, options: Options) -> tuple[Card, Narrator, TextStream]:
        """What `choose` gives, and the stream that turns the request's text into that model's sentences."""
        card, voice, settled = self.settle(options)
        narrator = card.narrator(voice, settled)
        lexicon = self._lexicon_with(options.lexicon) if options.lexicon else self._lexicon
        text = TextStream(dialect_of(card, voice, settled), normalize=options.normalize, lexicon=lexicon)
        return card, narrator, text

    def with_language_as_hint(self, options: Options) -> Options:
        """For clients that name a language in every request, whether or not their user chose it.

        Without a voice, it picks one. It overrides a voice's own only if somebody must have meant it to.
        """
        if (tag := options.language) is None:
            return options
        if options.voice is None:
            options = options.model_copy(update=self._voice_for(tag, options.model))
        card, voice = self.find_voice(options)
        keeps_own = code_of(tag) in (CLIENTS_DEFAULT_LANGUAGE, code_of(card.language_of(voice)))
        return options.model_copy(update={"language": None}) if keeps_own else options

    def cards_called(self, model: str | None) -> list[Card]:
        if model in self.cards:
            return [self.cards[model]]
        if model is None or ANY_MODEL.fullmatch(model):
            return list(self.cards.values())
        raise SpeechError("unknown_model", not_one_of("model", model, self.cards), "model")

    def _voice_for(self, tag: str, model: str | None) -> dict[str, str]:
        """The first voice of the region, if the tag names one, or else of the language."""
        language, region = code_of(tag), _region_of(tag)
        picked: dict[str, str] = {}
        for card in sorted(self.cards_called(model), key=_reluctance):
            for voice in card.voices:
                if code_of(own := card.language_of(voice)) == language:
                    if region in ("", _region_of(own)):
                        return {"model": card.id, "voice": voice}
                    picked = picked or {"model": card.id, "voice": voice}
        return picked

    def _own_options(self, card: Card, options: Options) -> dict[str, Any]:
        """None means the same as absent."""
        for name, value in options.own.items():
            if name not in self.option_families:
                raise not_a_field(name, [*type(options).model_fields, *card.own_options.model_fields])
            if value is not None and name not in card.own_options.model_fields:
                message = f"{name} is an option of {' and '.join(self.option_families[name])}, not of {card.id}"
                raise SpeechError("invalid_request", message, name)
        return {name: value for name, value in options.own.items() if value is not None}

    def _lexicon_with(self, entries: Mapping[str, str]) -> Lexicon:
        try:
            return Lexicon(entries, self._lexicon)
        except ValueError as error:
            raise SpeechError("invalid_request", str(error), "lexicon") from error


def load_languages(card: Card) -> Card:
    for language in card.usual_languages():
        load_language(language)
    return card


def dialect_of(card: Card, voice: str, settled: Options) -> Dialect:
    language, may_be = (settled.language, ()) if settled.language else (card.language_of(voice), card.guessed_languages)
    return Dialect(language, card.max_chars, card.tags, may_be, card.takes_phonemes, card.id, card.reads_dashes)


def _reluctance(card: Card) -> tuple[bool, ...]:
    """Of the voices that would have to be fetched, one of medium quality with a single speaker is the safest choice."""
    return () if card.is_installed else (not card.id.endswith("-medium"), bool(card.speakers))


def code_of(tag: str) -> str:
    """The language without its region."""
    return find_language(tag).code


def _region_of(tag: str) -> str:
    return _plain_tag(tag).partition("-")[2].partition("-")[0]


def _plain_tag(tag: str) -> str:
    return tag.lower().replace("_", "-")


def next_sentence(text: TextStream) -> Sentence | None:
    try:
        return text.pop()
    except ValueError as error:
        raise SpeechError("invalid_request", f"in the text, {error}", "text") from error
