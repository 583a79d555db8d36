"""Sentences to a Piper voice's token ids."""

import re
import unicodedata
from functools import partial
from itertools import repeat

from evenvox.engine.models.card import Phrase
from evenvox.engine.models.common.phrasing import PhonemeNarrator, Phraser
from evenvox.engine.models.piper.arabic import check_vowel_marks, is_arabic
from evenvox.engine.models.piper.config import MAX_TOKENS, VoiceConfig
from evenvox.engine.options import Options
from evenvox.engine.text import Sentence
from evenvox.engine.text.phonemes import Alphabet, Transcript, espeak

_NO_IDS: list[int] = []
_decomposed = partial(unicodedata.normalize, "NFD")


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
        self._symbols = self._by_phoneme.keys() - set("_^$")

    def alphabet(self, language: str | None) -> Alphabet:
        tag = (language or self._espeak_voice).lower().replace("_", "-")
        return Alphabet(tag, self._symbols, _decomposed, _decomposed)

    def phonemes(self, text: str, language: str | None = None) -> str:
        """espeak's own."""
        return _decomposed(espeak().phonemes(text, language or self._espeak_voice))

    def ids(self, phonemes: str) -> list[list[int]]:
        """Each phoneme's ids; none for one that the voice lacks. A cluster's first phoneme stands for all of it."""
        ids = list(map(self._by_phoneme.get, phonemes, repeat(_NO_IDS)))
        for found in self._cluster.finditer(phonemes) if self._cluster else ():
            ids[found.start() : found.end()] = [self._by_phoneme[found[0]], *([] for _ in found[0][1:])]
        return ids

    def tokens(self, text: str) -> list[int]:
        return self.phraser.join(self.ids(self.phonemes(text)))


class PiperNarrator(PhonemeNarrator):
    def __init__(self, tokenizer: Tokenizer, speaker: int, options: Options, model_id: str, language: str) -> None:
        self.tokenizer, self.speaker, self.options = tokenizer, speaker, options
        self._model_id, self._is_arabic = model_id, is_arabic(options.language or language)
        self._alphabet = self.tokenizer.alphabet(options.language)

    def transcribe(self, sentence: Sentence, with_spans: bool) -> Transcript:
        if self._is_arabic:
            check_vowel_marks(_left_to_espeak(sentence), self._model_id)
        return self._alphabet.transcribe(sentence, with_spans)

    def phrases(self, sentence: Sentence) -> list[Phrase]:
        phonemes, words = self.phonemes_and_words(sentence, self.options.timestamps)
        return self.tokenizer.phraser.phrases(phonemes, self.tokenizer.ids(phonemes), words)

    def pronounced(self, sentence: Sentence) -> list[tuple[str, str]]:
        """Without the symbols of espeak's that the voice lacks, which it does not say."""
        known = self._alphabet.symbols.__contains__
        return [(text, "".join(filter(known, phonemes))) for text, phonemes in super().pronounced(sentence)]


def _left_to_espeak(sentence: Sentence) -> str:
    text = sentence.text
    for given in reversed(sentence.pronunciations):
        text = text[: given.start] + text[given.end :]
    return text
