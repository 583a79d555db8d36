"""The models and voices on offer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from evenvox.engine.errors import SetupError, SpeechError, some_of
from evenvox.engine.models.card import Card
from evenvox.engine.options import Options
from evenvox.engine.text import Lexicon, Sentence, TextStream, load_language


@dataclass(frozen=True, slots=True)
class Voice:
    id: str
    card: Card
    speaker: int


class Catalog:
    def __init__(self, cards: Sequence[Card], lexicon: Mapping[str, str] | None = None) -> None:
        self.cards: dict[str, Card] = {}
        for card in cards:
            if self.cards.setdefault(card.id, card) is not card:
                raise SetupError(f"two models are named {card.id}: rename one file, or give it once")
            self._warm_up(card)
        self.voices = {name: Voice(name, card, speaker) for card in cards for name, speaker in card.voices.items()}
        self._lexicon = Lexicon(lexicon) if lexicon else None

    def voice(self, options: Options) -> Voice:
        """A voice alone selects its model; a model alone, its first voice; neither, the first model."""
        if options.model is not None and options.model not in self.cards:
            raise SpeechError("unknown_model", f"model {options.model!r} is not one of {some_of(self.cards)}", "model")
        allowed = self.voices if options.model is None else self.cards[options.model].voices
        name = next(iter(allowed)) if options.voice is None else options.voice
        if name not in allowed:
            raise SpeechError("unknown_voice", f"voice {name!r} is not one of {some_of(allowed)}", "voice")
        return self.voices[name]

    def text_stream(self, card: Card, options: Options) -> TextStream:
        """Turns the request's text into the sentences that `card`'s model is to say."""
        if options.language:
            card.check_language(options.language)
        return TextStream(
            language=options.language or card.language,
            max_chars=card.max_chars,
            normalize=options.normalize,
            lexicon=Lexicon(options.lexicon, self._lexicon) if options.lexicon else self._lexicon,
        )

    def _warm_up(self, card: Card) -> None:
        load_language(card.language)
        try:
            card.check_language(card.language)
        except SpeechError as error:
            raise SetupError(f"{card.id}: {error.message}") from error


def next_sentence(text: TextStream) -> Sentence | None:
    try:
        return text.pop()
    except ValueError as error:
        raise SpeechError("invalid_request", str(error), "text") from error
