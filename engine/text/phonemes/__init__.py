"""Text to IPA phonemes, for the models that read them."""

from evenvox.engine.text.phonemes.alignment import locate_words
from evenvox.engine.text.phonemes.alphabet import Alphabet, Said, Transcript
from evenvox.engine.text.phonemes.espeak_ng import BETWEEN_LINES, espeak

__all__ = ["BETWEEN_LINES", "Alphabet", "Said", "Transcript", "espeak", "locate_words"]
