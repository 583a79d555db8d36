"""Languages written without spaces, whose phonemes come from a phonemizer of their own rather than from espeak."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from itertools import accumulate

import numpy as np

from evenvox.engine.models.kokoro.phonemes import AMERICAN, TOKEN_IDS, Language
from evenvox.engine.text import Sentence
from evenvox.engine.text.characters import UNSPACED
from evenvox.engine.text.phonemes import Alphabet, Transcript
from evenvox.engine.text.phonemes.alphabet import Said
from evenvox.engine.text.phonemes.ipa import Respelling

_MARKS = dict(zip("，、。．！？：；（）「」『』《》【】", ",,..!?:;()“”“”“”“”", strict=True))
_SPOKEN = re.compile(rf"[^\W_{UNSPACED}]|[@%&+=]").search
_CLOSING = ",.!?:;)”"
_SILENT = f' {_CLOSING}(“"'


class UnspacedAlphabet(Alphabet, ABC):
    @abstractmethod
    def pieces(self, text: str) -> Iterator[Said]:
        """In order. The last piece of a word ends in a space."""

    def transcribe(self, sentence: Sentence, with_spans: bool) -> Transcript:
        pieces = _tidied(self._with_given(sentence))
        phonemes = "".join(piece.phonemes for piece in pieces).rstrip()
        if not with_spans:
            return Transcript(phonemes, [])
        # A piece of several characters is shared evenly among them.
        starts = [*(piece.start for piece in pieces), len(sentence.text)]
        places = list(accumulate((len(piece.phonemes) for piece in pieces), initial=0))
        edges = np.interp([word.start for word in sentence.words[1:]], starts, places).round().astype(int).tolist()
        spans = zip([0, *edges], [*edges, len(phonemes)], strict=True)
        return Transcript(phonemes, [_trimmed(phonemes, *span) for span in spans][: len(sentence.words)])

    def _with_given(self, sentence: Sentence) -> Iterator[Said]:
        at, end = 0, len(sentence.text)
        for given in [*self.given(sentence), Said(end, end, "")]:
            for piece in self.pieces(sentence.text[at : given.start]):
                yield Said(at + piece.start, at + piece.end, piece.phonemes)
            yield given._replace(phonemes=given.phonemes + " ")
            at = given.end


class UnspacedLanguage(Language):
    def __init__(self, tag: str, alphabet: type[UnspacedAlphabet], ipa_tag: str, spellings: Mapping[str, str]) -> None:
        """`spellings` are for a caller's own IPA."""
        super().__init__(tag, spellings)
        self.alphabet = alphabet(ipa_tag, TOKEN_IDS, self.from_espeak, Respelling(spellings))


def foreign(written: str) -> str:
    """What the phonemizer does not read: a word is said as English, and a mark is kept if Kokoro has a token for it."""
    if _SPOKEN(written):
        return AMERICAN.phonemes(written).rstrip(". ") + " "
    marks = (_MARKS.get(mark, mark) for mark in written)
    return "".join(mark + " " * (mark in _CLOSING) for mark in marks if mark in _SILENT)


def _tidied(pieces: Iterator[Said]) -> list[Said]:
    """Leaves single spaces, and none before a closing mark or a doubled consonant."""
    kept: list[Said] = []
    for piece in pieces:
        if not (phonemes := piece.phonemes.lstrip()):
            continue
        if kept and phonemes[0] in _CLOSING + "ʔː":
            kept[-1] = kept[-1]._replace(phonemes=kept[-1].phonemes.rstrip())
        kept.append(piece._replace(phonemes=phonemes))
    return kept


def _trimmed(phonemes: str, start: int, end: int) -> tuple[int, int]:
    spoken = phonemes[start:end]
    start = min(start + len(spoken) - len(spoken.lstrip(_SILENT)), len(phonemes))
    return start, start + len(spoken.strip(_SILENT))
