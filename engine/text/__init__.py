"""The text reader: written text in, speakable sentences out. No I/O and no clock: the caller pushes and pops."""

from .direction import Dialect, Direction
from .lexicon import Lexicon
from .sentence import Pronunciation, Sentence, Word
from .stream import TextStream, load_language

__all__ = ["Dialect", "Direction", "Lexicon", "Pronunciation", "Sentence", "TextStream", "Word", "load_language"]
