"""Gives a passage its spoken words: the lexicon, a language's rules, and whatever its tags have settled."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import groupby, islice
from typing import NamedTuple

from . import say_as, typography
from .boundaries import Passage
from .direction import UNDIRECTED, Casting, Dialect, Direction
from .inserts import pronounced
from .lexicon import Lexicon
from .rewriting import GLUE
from .sentence import Alignment, Pronunciation
from .stand_ins import STAND_IN, StandIns

_NOT_A_LETTER = re.compile(r"[\W\d_]")
_MARKS = tuple(".,;:!?，、；：。！？")


class Stretch(NamedTuple):
    """As much of a passage as has one direction."""

    alignment: Alignment
    direction: Direction
    max_chars: int
    pronunciations: Sequence[Pronunciation] = ()
    runs_on: bool = False


class Wording:
    def __init__(self, casting: Casting, stand_ins: StandIns, lexicon: Lexicon | None, *, normalize: bool) -> None:
        self._casting, self._stand_ins, self._lexicon, self._normalize = casting, stand_ins, lexicon, normalize
        self._turn_to(UNDIRECTED)

    def read(self, passage: Passage, *, ends_block: bool) -> list[Stretch]:
        if self._stand_ins.inserts or self._stand_ins.turns or (self._lexicon and self._lexicon.has_phonemes):
            return self._read_directed(passage, ends_block)
        text = unicodedata.normalize("NFC", f"{passage.context} {passage.text}" if passage.context else passage.text)
        if self._lexicon:
            text = self._lexicon.respell(text)
        if self._normalize:
            text = self._verbalize(typography.simplify(text))
            text = typography.punctuate(text, keep_dashes=self._casting(self._direction).keeps_dashes)
        if passage.context:
            text = text.split(" ", passage.context.count(" ") + 1)[-1]
        spoken = typography.finish(text) if ends_block and self._normalize else text
        return [Stretch(Alignment(passage.text, spoken), self._direction, self._dialect.max_chars)]

    def _turn_to(self, direction: Direction) -> None:
        self._direction, self._dialect = direction, self._casting(direction)
        self._verbalize = self._casting.guesser(self._dialect).verbalize

    def _read_directed(self, passage: Passage, ends_block: bool) -> list[Stretch]:
        """One voice's words are read together, so that a change of pace in `March 3` changes no word."""
        context = self._divide(passage.context)[-1][1] if passage.context else ""
        turns = [(self._direction, context)] * bool(context) + self._divide(passage.text)
        readings: list[tuple[Direction, Dialect, str, str, str]] = []
        lead = ""  # what is spoken before each
        for _, group in groupby(turns, key=lambda turn: (turn[0].voice, turn[0].language)):
            directions, texts = zip(*group, strict=True)
            self._turn_to(directions[-1])
            written, respelled = zip(*map(self._respell, texts), strict=True)
            slots = iter(self._in_words(" ".join(respelled)).split(" "))
            for direction, text in zip(directions, written, strict=True):
                spoken = " ".join(islice(slots, text.count(" ") + 1))
                readings.append((direction, self._dialect, text, spoken, lead))
                lead = spoken
        *earlier, last = readings[bool(context) :]
        return [*(self._unfinished(*each) for each in earlier), self._stretch(*last, ends_block)]

    def _unfinished(self, direction: Direction, dialect: Dialect, written: str, spoken: str, lead: str) -> Stretch:
        """The rules keep the stop of an abbreviation that ends what they are given, but this sentence goes on."""
        if written[-3:] != spoken[-3:]:
            spoken = spoken.removesuffix(".")
        stretch = self._stretch(direction, dialect, written, spoken, lead, ends_block=False)
        return stretch._replace(runs_on=not stretch.alignment.text.endswith(_MARKS))

    def _divide(self, text: str) -> list[tuple[Direction, str]]:
        turns: list[tuple[Direction, list[str]]] = [(self._direction, [])]
        for word in text.split(" "):
            for character in STAND_IN.findall(word):
                if direction := self._stand_ins.turns.get(character):
                    if not turns[-1][1]:
                        turns.pop()
                    if not turns or direction != turns[-1][0]:
                        turns.append((direction, []))
                    word = word.replace(character, "")
            turns[-1][1].append(word)
        return [(direction, " ".join(words)) for direction, words in turns]

    def _respell(self, text: str) -> tuple[str, str]:
        """The text with a stand-in for each word that the lexicon has phonemes for, and that with its respellings."""
        text = unicodedata.normalize("NFC", text)
        if not self._lexicon:
            return text, text
        if self._dialect.takes_phonemes:
            text = self._lexicon.pronounce(text, lambda *entry: self._stand_ins.add(pronounced(*entry)))
        return text, self._lexicon.respell(text)

    def _in_words(self, text: str) -> str:
        """The rules see each insert's first word, as the name after `Dr.`. If they change it, they go without."""
        if not self._normalize:
            return text
        text, inserts = typography.simplify(text), self._stand_ins.inserts
        cues = {each: _first_word(inserts[each].spoken) + each for each in STAND_IN.findall(text)}
        spoken = self._verbalize(STAND_IN.sub(lambda found: cues[found[0]], text))
        if STAND_IN.findall(spoken) == list(cues) and all(cue in spoken for cue in cues.values()):
            for character, cue in cues.items():
                spoken = spoken.replace(cue, character)
        else:
            spoken = "".join(part if part in inserts else self._verbalize(part) for part in STAND_IN.split(text))
        return typography.punctuate(spoken, keep_dashes=self._dialect.keeps_dashes)

    def _stretch(
        self, direction: Direction, dialect: Dialect, written: str, spoken: str, lead: str, ends_block: bool
    ) -> Stretch:
        spoken, *rest = STAND_IN.split(spoken)
        pronunciations = []
        for character, after in zip(rest[::2], rest[1::2], strict=True):
            insert = self._stand_ins.inserts[character]
            words = insert.spoken.rstrip(".,") if after.startswith(_MARKS) and not insert.ipa else insert.spoken
            if insert.kind:
                words, after = say_as.fitted(insert.kind, f"{lead} {spoken}", words, after, dialect.language)
            spoken += GLUE * (spoken[-1:].isalnum() and words[:1].isalnum()) + words
            if insert.ipa:
                end = len(" ".join(spoken.split()))
                start = end - len(" ".join(words.split()))
                pronunciations.append(Pronunciation(insert.ipa, start, end, insert.is_bare))
            spoken += GLUE * (not insert.ipa and words[-1:].isalnum() and after[:1].isalnum()) + after
        finished = typography.finish(spoken) if ends_block and self._normalize else spoken
        alignment = Alignment(self._stand_ins.as_written(written), finished)
        return Stretch(alignment, direction, dialect.max_chars, pronunciations)


def _first_word(text: str) -> str:
    return _NOT_A_LETTER.split(text, 1)[0]
