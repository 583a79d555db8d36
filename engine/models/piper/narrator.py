"""Sentences to a Piper voice's token ids."""

import re
import unicodedata
from functools import partial
from typing import TYPE_CHECKING

from evenvox.engine.models.card import Narrator, Phrase
from evenvox.engine.models.common.phrasing import Phraser, words_among
from evenvox.engine.models.piper.arabic import check_vowel_marks, is_arabic
from evenvox.engine.models.piper.config import MAX_TOKENS, VoiceConfig
from evenvox.engine.options import Options
from evenvox.engine.text import Sentence
from evenvox.engine.text.phonemes import espeak

if TYPE_CHECKING:
    from evenvox.engine.models.piper.card import PiperCard


class Tokenizer:
    """Begin, pad, then each phoneme followed by a pad, then end."""

    def __init__(self, config: VoiceConfig) -> None:
        ids, pad = config.phoneme_ids, config.phoneme_ids["_"]
        self.phraser = Phraser(ids["^"] + pad, ids["$"], MAX_TOKENS)
        self._espeak_voice = config.espeak_voice
        self._by_phoneme = {phoneme: numbers + pad for phoneme, numbers in ids.items()}
        self._by_phoneme |= {
            phoneme: [number for each in replacements for number in self._by_phoneme.get(each, ())]
            for phoneme, replacements in config.phoneme_map.items()
        }
        clusters = sorted(self._by_phoneme.keys() & config.vowel_clusters, key=len, reverse=True)
        self._cluster = re.compile("|".join(map(re.escape, clusters))) if clusters else None

    def phonemes(self, text: str, language: str | None = None) -> str:
        return unicodedata.normalize("NFD", espeak().phonemes(text, language or self._espeak_voice))

    def ids(self, phonemes: str) -> list[list[int]]:
        """Each phoneme's ids; none for one that the voice lacks. A cluster's first phoneme stands for all of it."""
        ids = [self._by_phoneme.get(phoneme, []) for phoneme in phonemes]
        for found in self._cluster.finditer(phonemes) if self._cluster else ():
            ids[found.start() : found.end()] = [self._by_phoneme[found[0]], *([] for _ in found[0][1:])]
        return ids

    def tokens(self, text: str) -> list[int]:
        return self.phraser.join(self.ids(self.phonemes(text)))


class PiperNarrator(Narrator):
    def __init__(self, card: "PiperCard", speaker: int, options: Options) -> None:
        self.tokenizer, self.speaker, self.options = card.tokenizer, speaker, options
        self._model_id, self._is_arabic = card.id, is_arabic(options.language or card.language)

    def phrases(self, sentence: Sentence) -> list[Phrase]:
        if self._is_arabic:
            check_vowel_marks(sentence.text, self._model_id)
        phonemize = partial(self.tokenizer.phonemes, language=self.options.language)
        phonemes = phonemize(sentence.text)
        words = words_among(phonemes, sentence, phonemize) if self.options.timestamps else []
        return self.tokenizer.phraser.phrases(phonemes, self.tokenizer.ids(phonemes), words)
