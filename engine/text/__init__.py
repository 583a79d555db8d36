"""Written text in, speakable sentences out. No I/O and no clock: the caller pushes text and pops sentences."""

from .lexicon import Lexicon
from .sentence import Sentence, Word
from .stream import TextStream, load_language

__all__ = ["Lexicon", "Sentence", "TextStream", "Word", "load_language"]
