"""Kokoro as front ends see it: its voices, and text to token ids."""

import re
from typing import TYPE_CHECKING

from evenvox.engine.models import Source
from evenvox.engine.models.card import Card, Narrator, Phrase
from evenvox.engine.models.common.phrasing import Phraser, words_among
from evenvox.engine.models.common.speed import CLEAR_SPEEDS
from evenvox.engine.models.kokoro.checkpoint import open_checkpoint
from evenvox.engine.models.kokoro.layout import MAX_FRAMES, MAX_PHONEMES, SAMPLE_RATE
from evenvox.engine.models.kokoro.phonemes import AMERICAN, PAD, TOKEN_IDS, Language, nearest_language
from evenvox.engine.models.kokoro.voices import Blend, Voices
from evenvox.engine.options import Options
from evenvox.engine.text import Sentence

if TYPE_CHECKING:
    from evenvox.engine.runtime import Runtime
    from evenvox.engine.stage import Model

SLOWEST_FRAMES_PER_PHONEME = 4
# No audio comes before a whole phrase is decoded, so a listener's first is cut short if it is longer than this.
LONG_PHONEMES = 100
_FIRST_CLAUSE = re.compile(r".{15,}?[,;:] (?=.{20})")
TOKENS_PER_SECOND = 16


class KokoroCard(Card):
    id = "kokoro"
    sample_rate = SAMPLE_RATE
    language = AMERICAN.tag
    max_chars = 350  # nearer its limit, the model rushes
    speeds = CLEAR_SPEEDS

    def __init__(self, source: Source) -> None:
        self._source, self._voices = source, Voices(source)
        self.voices = self._voices.names

    def has_voice(self, name: str) -> bool:
        return self._voices.recognises(name)

    def language_of(self, voice: str) -> str:
        return self._voices.blend(voice).language.tag

    def usual_seconds(self, phrase: Phrase) -> float:
        return len(phrase.tokens) / TOKENS_PER_SECOND

    def narrator(self, voice: str, options: Options) -> Narrator:
        blend = self._voices.blend(voice)
        language = nearest_language(options.language, blend.language) if options.language else blend.language
        return KokoroNarrator(blend, language, self.own_speed(options.speed), options)

    def load(self, runtime: "Runtime") -> "Model":
        from evenvox.engine.models.kokoro.model import Kokoro

        return Kokoro(open_checkpoint(self._source).tensors(), runtime)


class KokoroNarrator(Narrator):
    def __init__(self, blend: Blend, language: Language, speed: float, options: Options) -> None:
        self._blend, self._language, self._timed = blend, language, options.timestamps
        self._awaited = options.stream
        most = min(int(MAX_FRAMES * speed / SLOWEST_FRAMES_PER_PHONEME), MAX_PHONEMES)
        self._phraser = Phraser(PAD, PAD, most + 2 * len(PAD))

    def phrases(self, sentence: Sentence) -> list[Phrase]:
        phonemes = self._language.phonemes(sentence.text)
        words = words_among(phonemes, sentence, self._language.phonemes) if self._timed else []
        clause = _FIRST_CLAUSE.match(phonemes) if self._awaited and len(phonemes) > LONG_PHONEMES else None
        self._awaited &= not phonemes
        ids = [TOKEN_IDS[phoneme] for phoneme in phonemes]
        return self._phraser.phrases(phonemes, ids, words, clause.end() if clause else None)

    def details(self, phrase: Phrase) -> bytes:
        return self._blend.for_length(len(phrase.tokens) - 2 * len(PAD)).tobytes()
