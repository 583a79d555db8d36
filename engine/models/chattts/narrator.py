"""Builds an utterance's prompts, and keeps its voice steady by prompting later phrases with an early one."""

from collections.abc import Iterator

import msgspec

from evenvox.engine.models.card import Narrator, Phrase
from evenvox.engine.models.chattts.details import Details, Refinement
from evenvox.engine.models.chattts.options import ChatTtsOptions
from evenvox.engine.models.chattts.style import style_of
from evenvox.engine.models.chattts.tokenizer import TAG, Tokenizer
from evenvox.engine.models.chattts.voice import MAX_TEXT_TOKENS, MAX_VOICE_CODES, MIN_VOICE_CODES, Voice
from evenvox.engine.models.common.narrating import as_one_word, length_limits
from evenvox.engine.text import Sentence
from evenvox.engine.text.cutting import best_cut

MAX_PHRASE_CODES = 600  # leaves slow speech twice that within the model's length, beside the longest voice prompt
# The expected length of a phrase worth keeping as the voice prompt: 2 to 10 seconds.
MIN_SAMPLE_CODES, MAX_SAMPLE_CODES = 94, 470
# Each attempt holds back the rest of a whole file.
SAMPLE_ATTEMPTS = 3

_SAMPLING = ("temperature", "top_p", "top_k", "repetition_penalty")


class ChatTtsNarrator(Narrator):
    def __init__(
        self, tokenizer: Tokenizer, voice: Voice, options: ChatTtsOptions, timed: bool, ends_speech: bool
    ) -> None:
        self._tokenizer, self._voice, self._options, self._ends_speech = tokenizer, voice, options, ends_speech
        self._timed = timed
        style = style_of(options)
        self._style = self._ids(*style.speaking)
        self._sampling = {name: value for name in _SAMPLING if (value := getattr(options, name)) is not None}
        self._refinement = self._refine_pass(style.refining) if options.refine_text else None
        # The refine pass needs room for the tags that it adds.
        self._max_text_tokens = MAX_TEXT_TOKENS * 2 // 3 if options.refine_text else MAX_TEXT_TOKENS
        self._attempts_left = 0 if voice.codes else SAMPLE_ATTEMPTS
        self._sample_transcript: list[int] = []

    def phrases(self, sentence: Sentence) -> list[Phrase]:
        return [
            Phrase(tokens, as_one_word(sentence, start, end) if self._timed else ())
            for start, end, tokens in self._divide(sentence.text, 0)
            if self._tokenizer.is_audible(tokens)
        ]

    def details(self, phrase: Phrase) -> bytes:
        voice, expected = self._voice, self._tokenizer.expected_codes(phrase.tokens)
        self.awaits_memory = self._attempts_left > 0 and MIN_SAMPLE_CODES <= expected <= MAX_SAMPLE_CODES
        if self.awaits_memory:
            self._attempts_left -= 1
            self._sample_transcript = phrase.tokens
        opening = self._ids("[Stts]", "[spk_emb]" if voice.speaker else "[empty_spk]")
        options = self._options
        min_tokens, max_tokens = length_limits(options.min_tokens, options.max_tokens, expected, self._ends_speech)
        details = Details(
            before=[*opening, *voice.transcript, *self._style],
            after=self._ids("[Ptts]"),
            speaker_position=len(opening) - 1,
            speaker=voice.speaker,
            voice_codes=voice.codes,
            expected_codes=expected,
            min_tokens=min_tokens,
            max_tokens=max_tokens,
            wants_codes=self.awaits_memory,
            refinement=self._refinement,
            **self._sampling,
        )
        return msgspec.msgpack.encode(details)

    def remember(self, memory: bytes) -> None:
        voice = Voice(self._voice.speaker, self._sample_transcript, memory)
        # Speech that stops short of its transcript would be finished at the start of every later phrase.
        was_cut = voice.code_count == self._options.max_tokens and self._ends_speech
        if self.awaits_memory and MIN_VOICE_CODES <= voice.code_count <= MAX_VOICE_CODES and not was_cut:
            self._voice, self._attempts_left = voice, 0
        self.awaits_memory = False

    def _divide(self, text: str, start: int) -> Iterator[tuple[int, int, list[int]]]:
        """The spans and tokens of parts that fit. They are shorter until one has become the voice prompt."""
        tokens = self._tokenizer.encode(text)
        max_codes = MAX_SAMPLE_CODES if self._attempts_left else MAX_PHRASE_CODES
        if len(tokens) <= self._max_text_tokens and self._tokenizer.expected_codes(tokens) <= max_codes:
            yield start, start + len(text), tokens
            return
        cut = best_cut(text, len(text) * 2 // 3)
        cut = next((tag.start() or tag.end() for tag in TAG.finditer(text) if tag.start() < cut < tag.end()), cut)
        yield from self._divide(text[:cut], start)
        yield from self._divide(text[cut:], start + cut)

    def _refine_pass(self, style: list[str]) -> Refinement:
        return Refinement(
            before=self._ids("[Sbreak]"),
            after=self._ids("[Pbreak]", *style),
            end_token=self._tokenizer.ids["[Ebreak]"],
            dropped_tokens=self._tokenizer.control_tokens,
        )

    def _ids(self, *tags: str) -> list[int]:
        return [self._tokenizer.ids[tag] for tag in tags]
