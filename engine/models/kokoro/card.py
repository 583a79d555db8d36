"""Kokoro as front ends see it: its voices, and text to token ids."""

import re
from typing import TYPE_CHECKING

from evenvox.engine.models import Source
from evenvox.engine.models.card import Card, Narrator, Phrase
from evenvox.engine.models.common.phrasing import PhonemeNarrator, Phraser
from evenvox.engine.models.common.speed import CLEAR_SPEEDS
from evenvox.engine.models.kokoro.checkpoint import open_checkpoint
from evenvox.engine.models.kokoro.english import English, open_dictionaries
from evenvox.engine.models.kokoro.layout import MAX_FRAMES, MAX_PHONEMES, SAMPLE_RATE
from evenvox.engine.models.kokoro.phonemes import AMERICAN, PAD, TOKEN_IDS, nearest_language
from evenvox.engine.models.kokoro.voices import Blend, Voices
from evenvox.engine.options import Options
from evenvox.engine.text import Sentence
from evenvox.engine.text.phonemes import Alphabet, Transcript

if TYPE_CHECKING:
    from evenvox.engine.runtime import Runtime
    from evenvox.engine.stage import Model

SLOWEST_FRAMES_PER_PHONEME = 4
# No audio comes before a whole phrase is decoded, so a listener's first is cut short if it is longer than this.
LONG_PHONEMES = 100
_FIRST_CLAUSE = re.compile(r".{15,}?(?:[,;:]”? |— ?)(?=.{20})")
TOKENS_PER_SECOND = 16


class KokoroCard(Card):
    id = "kokoro"
    sample_rate = SAMPLE_RATE
    language = AMERICAN.tag
    max_chars = 350  # nearer its limit, the model rushes
    speeds = CLEAR_SPEEDS
    takes_phonemes = True
    reads_dashes = True

    def __init__(self, source: Source) -> None:
        self._source, self._voices = source, Voices(source)
        self.voices = self._voices.names
        self._english = open_dictionaries()

    def has_voice(self, name: str) -> bool:
        return self._voices.recognises(name)

    def language_of(self, voice: str) -> str:
        return self._voices.blend(voice).language.tag

    def usual_languages(self) -> set[str]:
        return super().usual_languages() - {"zh"}  # its dictionaries would double every front end's memory

    def usual_seconds(self, phrase: Phrase) -> float:
        return len(phrase.tokens) / TOKENS_PER_SECOND

    def narrator(self, voice: str, options: Options) -> Narrator:
        blend = self._voices.blend(voice)
        language = nearest_language(options.language, blend.language) if options.language else blend.language
        reader = self._english.get(language.tag, language.alphabet)
        return KokoroNarrator(blend, reader, self.own_speed(options.speed), options)

    def load(self, runtime: "Runtime") -> "Model":
        from evenvox.engine.models.kokoro.model import Kokoro

        return Kokoro(open_checkpoint(self._source).tensors(), runtime)


class KokoroNarrator(PhonemeNarrator):
    def __init__(self, blend: Blend, reader: English | Alphabet, speed: float, options: Options) -> None:
        self._blend, self._reader, self._timed = blend, reader, options.timestamps
        self._awaited = options.stream
        most = min(int(MAX_FRAMES * speed / SLOWEST_FRAMES_PER_PHONEME), MAX_PHONEMES)
        self._phraser = Phraser(PAD, PAD, most + 2 * len(PAD))

    def transcribe(self, sentence: Sentence, with_spans: bool) -> Transcript:
        return self._reader.transcribe(sentence, with_spans)

    def phrases(self, sentence: Sentence) -> list[Phrase]:
        phonemes, words = self.phonemes_and_words(sentence, self._timed)
        clause = _FIRST_CLAUSE.match(phonemes) if self._awaited and len(phonemes) > LONG_PHONEMES else None
        self._awaited &= not phonemes
        ids = [TOKEN_IDS[phoneme] for phoneme in phonemes]
        return self._phraser.phrases(phonemes, ids, words, clause.end() if clause else None)

    def details(self, phrase: Phrase) -> bytes:
        return self._blend.for_length(len(phrase.tokens) - 2 * len(PAD)).tobytes()
