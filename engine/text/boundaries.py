"""Finds where sentences and clauses end in prose that is still growing."""

import re
from collections import deque
from typing import NamedTuple

import sentencex

from .characters import UNSPACED
from .cutting import best_cut
from .english.stops import is_likelier_a_word
from .guessing import CLAUSE_END, Guesser
from .lexicon import Lexicon
from .stand_ins import StandIns

_CLOSERS = "\"'”’»)）」』》"
_OPENERS = "\"'“‘«(¿¡"
_STOPS = ".!?…।؟۔։።"
_END = re.compile(
    rf"[{_STOPS}。！？](?:(?:(?<=[。！？])|(?<=[{UNSPACED}][!?]))[。！？!?{_CLOSERS}]*"
    rf"|(?<![{_STOPS}]{{2}})[{_STOPS}]*+[{_CLOSERS}]*(?= ))"
    r"|»(?<=[.!?] »)(?= )"
)
_FINISHED = re.compile(rf"(?:[{_STOPS}。！？]|(?<!\d):)[{_CLOSERS}]*$")
_HALF_ADDRESS = re.compile(r"(?:https?:|www\.|(?:://|\w@|www\.)[\w-]+\.)$")
_LIST_NUMBER = re.compile(r"\d{1,3}\.")
# What follows a tag and yet belongs to the word before it.
_TRAILING = re.compile(r"""(?:[ ,;:!?…»。，、；：！？」』)”]|(?<=\S)[.%"'’]|(?<=\S['’])s)*""")
_UNSAID_WORD = re.compile(r"(?:^| )[-+−$€£¥#\"'“‘«(¿¡]*\Z")
_SPACES = re.compile("  +")
_SHORTEST_CLAUSE_CHARS = 10
_SHORTEST_UNSPACED_CLAUSE_CHARS = 5
# A sentence this much over the limit is taken whole and cut evenly, so that no stub is left over.
_OVERSHOOT_CHARS = 40
_LOOKAHEAD_CHARS = 20


class Passage(NamedTuple):
    text: str
    context: str  # the start of the same sentence, which was already spoken
    ends_sentence: bool


class Splitter:
    """Its decisions depend on the text alone, never on how much of it had arrived."""

    def __init__(self, guesser: Guesser, limit: int, lexicon: Lexicon | None, stand_ins: StandIns) -> None:
        self._guesser, self._stand_ins = guesser, stand_ins
        self._turns: deque[tuple[str, Guesser]] = deque()  # the stand-ins that are still in the text
        self._limit = limit
        self._lexicon = lexicon
        self._text = ""
        self._searched = 0  # no sentence ends before this offset
        self._spoken = 0  # characters released early as clauses

    @property
    def pending_chars(self) -> int:
        return len(self._text) - self._spoken

    @property
    def text(self) -> str:
        return self._text

    def append(self, prose: str) -> None:
        if "  " in prose:
            prose = _SPACES.sub(" ", prose)
        self._text += prose.lstrip(" ") if self._text[-1:] in ("", " ") else prose

    def append_trailing(self, prose: str) -> str:
        """Appends what still belongs to the last word, and returns the rest."""
        tail = self._text[-2:]
        trailing = _TRAILING.match(tail + prose, len(tail))
        assert trailing  # it may be empty
        self.append(trailing[0])
        return prose[len(trailing[0]) :]

    def append_turn(self, stand_in: str, guesser: Guesser) -> None:
        """Begins a word with it."""
        self._turns.append((stand_in, guesser))
        self.append(stand_in if _UNSAID_WORD.search(self._text) else f" {stand_in}")

    def sentence(self, *, closed: bool) -> Passage | None:
        """The next sentence, or the first part of a run-on. `closed` says that the prose ends here."""
        text = self._text
        if not text:
            return None
        reach = self._limit + _OVERSHOOT_CHARS
        for stop in _END.finditer(text, self._searched, reach + 1):
            self._use_language_at(stop.end())
            verdict = self._ends_sentence(stop, closed)
            if verdict is None:
                return None
            if verdict:
                return self._take(stop.end(), ends_sentence=True)
            self._searched = stop.end()
        if len(text) > reach + 1:
            return self._take(best_cut(text, self._limit), ends_sentence=False)
        if closed:
            return self._take(len(text), ends_sentence=bool(_FINISHED.search(text[-8:].rstrip())))
        return None

    def clause(self) -> Passage | None:
        """The clauses so far of an unfinished sentence, if what follows cannot change how they are read."""
        for mark in reversed(list(CLAUSE_END.finditer(self._text, self._spoken, self._limit))):
            shortest = _SHORTEST_CLAUSE_CHARS if mark[0].isascii() else _SHORTEST_UNSPACED_CLAUSE_CHARS
            if mark.end() - self._spoken < shortest:
                break
            self._use_language_at(mark.start() + 1)
            if self._is_settled(self._text[: mark.start() + 1]):
                passage = Passage(
                    self._text[self._spoken : mark.end()].strip(), self._text[: self._spoken].strip(), False
                )
                self._spoken = mark.end()
                return passage
        return None

    def looks_finished(self) -> bool:
        """Whether the prose reads like a complete sentence."""
        text = self._stand_ins.as_plain_words(self._text.rstrip())
        if not _FINISHED.search(text) or _HALF_ADDRESS.search(text):
            return False
        self._use_language_at(len(self._text))
        word = text.rpartition(" ")[2]
        before = text.removesuffix(word)
        if not word.endswith(".") or word.endswith(".."):
            return True
        if self._english and is_likelier_a_word(before, word):
            return True
        return not (word[-2:-1].isdigit() or len(word) == 2 or self._is_abbreviation(before, word))

    def _use_language_at(self, end: int) -> None:
        text = self._text[:end]
        guesser = next((turned for stand_in, turned in reversed(self._turns) if stand_in in text), self._guesser)
        language = guesser.language_after(text)
        self._language, self._stops = language.code, language.load()[1]
        self._english = language.code in ("en", "zh")  # Latin words in Chinese text are English

    def _is_settled(self, clause: str) -> bool:
        if self._lexicon and self._lexicon.has_phrase_with(clause[-3:]):
            return False
        return not (self._stops and self._stops.is_abbreviation("", clause[:-1].rpartition(" ")[2]))

    def _take(self, end: int, *, ends_sentence: bool) -> Passage:
        while self._turns and self._turns[0][0] in self._text[:end]:
            self._guesser = self._turns.popleft()[1]
        text, spoken = self._text, self._spoken
        self._text = text[end:].lstrip(" ")
        self._searched, self._spoken = 0, max(0, spoken - (len(text) - len(self._text)))
        return Passage(text[spoken:end].strip(), text[:spoken].strip(), ends_sentence)

    def _ends_sentence(self, stop: re.Match[str], closed: bool) -> bool | None:
        """None while that depends on a word that has not arrived."""
        text, mark = self._text, stop[0]
        if mark[0] in "。！？" or text[stop.end() : stop.end() + 1] != " ":
            return True if closed or stop.end() < len(text) else None  # a closing quote may follow
        start = text.rfind(" ", 0, stop.start()) + 1
        before, word = text[:start], text[start : stop.end()]
        if self._stand_ins.inserts or self._stand_ins.turns:
            before, word = map(self._stand_ins.as_plain_words, (before, word))
        if not before and _LIST_NUMBER.fullmatch(word):
            return False
        # French sets a space before the closing guillemet, which may yet come.
        if "«" not in before and (mark[-1] in "!?" or mark == ".") and self._is_plain(before, word):
            return True

        ahead = text[stop.end() + 1 : stop.end() + 1 + _LOOKAHEAD_CHARS]
        following, space, _ = self._stand_ins.as_written(ahead).partition(" ")
        if following[:1].islower():
            return False
        if not (space or closed or len(ahead) == _LOOKAHEAD_CHARS):
            return None
        if following in ("", "«"):
            return True
        if following[0] in ".,;»":
            return False
        following = following.lstrip(_OPENERS) or following
        if mark != "." and following[0].isupper():
            return True
        if self._stops and mark == "." and self._stops.is_abbreviation(before, word):
            return self._stops.ends_sentence(before, word, following)
        if len(word) == 2 and word[0].isupper() and not self._english:
            return False  # an initial
        return self._splits(word, following)

    def _is_plain(self, before: str, word: str) -> bool:
        """Whether this word ends a sentence whatever follows."""
        if word[-1] != ".":
            return self._splits(word, "and")  # not "Yahoo!"
        if word[-2:-1].isdigit():
            return self._english  # elsewhere "3." may be an ordinal
        return len(word) > 2 and not self._is_abbreviation(before, word) and self._splits(word, "and")

    def _is_abbreviation(self, before: str, word: str) -> bool:
        return bool(self._stops and self._stops.is_abbreviation(before, word)) or not self._splits(word, "Smith")

    def _splits(self, word: str, following: str) -> bool:
        # sentencex sees two words only: given more, it never splits inside a quotation, however long.
        word = word.lstrip(_OPENERS)
        language = "en" if self._english else self._language
        return any(part.startswith(following) for part in sentencex.segment(language, f"so {word} {following}")[1:])
