"""Builds an utterance's prompts, and keeps a designed voice steady by carrying on from its opening."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import msgspec

from evenvox.engine.models.card import Narrator, Phrase
from evenvox.engine.models.common.narrating import as_one_word, length_limits
from evenvox.engine.models.qwen3_tts.config import GenerationConfig
from evenvox.engine.models.qwen3_tts.details import Details, Sampler, codes_of
from evenvox.engine.models.qwen3_tts.options import Qwen3TtsOptions
from evenvox.engine.models.qwen3_tts.prompts import Prompter
from evenvox.engine.models.qwen3_tts.tokenizer import Tokenizer
from evenvox.engine.models.qwen3_tts.voice import MAX_DESIGNED_ROWS, MAX_PHRASE_TOKENS, Voice
from evenvox.engine.text import Sentence
from evenvox.engine.text.characters import UNSPACED_LETTER, has_speech
from evenvox.engine.text.cutting import best_cut

MIN_FRAMES = 2
SETTLED_FRAMES = 38  # the three seconds from which the makers clone a voice
SETTLING_PHRASES = 8  # each holds back the rest of a whole file


@dataclass(frozen=True, slots=True)
class Reader:
    """What every narrator of one checkpoint uses."""

    tokenizer: Tokenizer
    prompter: Prompter
    defaults: GenerationConfig
    ends_speech: bool


@dataclass(frozen=True, slots=True)
class Manner:
    """What a request asks for besides its voice."""

    options: Qwen3TtsOptions
    language: str | None
    instruction: list[int]
    timed: bool


class Qwen3TtsNarrator(Narrator):
    _max_tokens = MAX_PHRASE_TOKENS

    def __init__(self, reader: Reader, voice: Voice, manner: Manner) -> None:
        self._reader, self._voice, self._manner = reader, voice, manner

    def phrases(self, sentence: Sentence) -> list[Phrase]:
        return [
            self._phrase(text, Phrase(tokens, as_one_word(sentence, start, end) if self._manner.timed else ()))
            for start, end, tokens in self._divide(sentence.text, 0)
            if has_speech(text := sentence.text[start:end].strip())
        ]

    def details(self, phrase: Phrase) -> bytes:
        return msgspec.msgpack.encode(self._details(phrase.tokens))

    def _phrase(self, text: str, phrase: Phrase) -> Phrase:
        return phrase

    def _divide(self, text: str, start: int) -> Iterator[tuple[int, int, list[int]]]:
        """The spans and tokens of parts that fit."""
        if len(tokens := self._reader.tokenizer(text.strip())) <= self._max_tokens:
            yield start, start + len(text), tokens
        else:
            cut = best_cut(text, len(text) * 2 // 3)
            yield from self._divide(text[:cut], start)
            yield from self._divide(text[cut:], start + cut)

    def _details(self, tokens: list[int]) -> Details:
        reader, voice, manner, options = self._reader, self._voice, self._manner, self._manner.options
        whole_text = not voice.vector if options.whole_text is None else options.whole_text  # as the makers do
        details = reader.prompter.prompt(tokens, voice, manner.language, manner.instruction, whole_text)
        details.talker = self._sampler("", reader.defaults.do_sample)
        details.predictor = self._sampler("subtalker_", reader.defaults.subtalker_dosample)
        details.repetition_penalty = options.repetition_penalty or reader.defaults.repetition_penalty
        least, details.max_frames = length_limits(
            options.min_tokens, options.max_tokens, details.expected_frames, reader.ends_speech
        )
        details.min_frames = max(least, MIN_FRAMES)
        # Presets open with a silent frame. Random weights have no silence, and would seem to answer sooner for it.
        details.withheld_frames = int(bool(voice.preset) or not reader.ends_speech)
        return details

    def _sampler(self, prefix: str, samples: bool) -> Sampler:
        asked = {name: getattr(self._manner.options, prefix + name) for name in Sampler.__struct_fields__}
        usual = {name: getattr(self._reader.defaults, prefix + name) for name in asked}
        usual["temperature"] *= samples
        return Sampler(**usual | {name: value for name, value in asked.items() if value is not None})


@dataclass(frozen=True, slots=True)
class _Sequel(Phrase):
    following: list[int] = field(default_factory=list)
    """Its tokens where it follows other text."""


class DesignedNarrator(Qwen3TtsNarrator):
    """Instructions alone would give each sentence a new voice that fits them.

    So the opening's text is put before each later phrase, and its codes after. The model is then where it would be had
    it been given the two as one text, and spoken the first.
    """

    _max_tokens = MAX_PHRASE_TOKENS // 2  # until the opening is settled, so that it fits in the prompt
    _tries_left = SETTLING_PHRASES

    def details(self, phrase: Phrase) -> bytes:
        assert isinstance(phrase, _Sequel)
        self._said = phrase.following if self._voice.codes else phrase.tokens
        details = self._details(self._said)
        self.awaits_memory = details.wants_codes = self._tries_left > 0
        self._tries_left -= self.awaits_memory
        return msgspec.msgpack.encode(details)

    def remember(self, memory: bytes) -> None:
        longer = Voice(transcript=[*self._voice.transcript, *self._said], codes=self._voice.codes + memory)
        # Speech that stops short of its text would be finished at the start of every later phrase.
        was_cut = len(codes_of(memory)) == self._manner.options.max_tokens and self._reader.ends_speech
        if self.awaits_memory and not was_cut and len(longer.transcript) + longer.frames <= MAX_DESIGNED_ROWS:
            self._voice = longer
        if self._voice.frames >= SETTLED_FRAMES:
            self._tries_left, self._max_tokens = 0, MAX_PHRASE_TOKENS
        self.awaits_memory = False

    def _phrase(self, text: str, phrase: Phrase) -> Phrase:
        following = phrase.tokens if UNSPACED_LETTER.match(text) else self._reader.tokenizer(f" {text}")
        return _Sequel(phrase.tokens, phrase.words, following)
