"""Drives the text reader: inbox → markup → sentences → words → parts under the model's limit."""

import re
from collections import deque

from . import chinese, cutting
from .boundaries import Passage, Splitter
from .characters import clean, has_speech
from .direction import Casting, Dialect, Direction
from .inbox import Flush, Inbox
from .languages import find_language
from .lexicon import Lexicon
from .markup import MarkupReader
from .pauses import LINE, PARAGRAPH, SENTENCE, Break, Silence
from .sentence import LazyWords, Sentence
from .stand_ins import Insert, StandIns
from .wording import Wording

_STEPS_PER_POP = 8
# Live text is released by the clause until this much is spoken; by then the writer is ahead of the voice.
_OPENING_CHARS = 40
# The written text read at once: enough context for the rules, little enough for an event loop.
_MIN_PASSAGE_CHARS = 120
_MAX_PASSAGE_CHARS = 400
_MAX_INSERTED_CHARS = 2000
_REHEARSED_CHARS = 10_000
_MAY_BE_REFUSED = re.compile(
    r"(?i)<(?:voice|lang|prosody|say-as|phoneme|sub |spe|volume|!doc)|\[(?:voice|rate|volume|\[)"
)

_NOTHING_YET = Sentence("", (), 0.0)
_BLOCK_ENDS = (SENTENCE, LINE, PARAGRAPH)
_FLUSH, _MARK, _CUT = Break(0.0), Break(0.0), Break(0.0)  # told apart by identity


class TextStream:
    """One utterance. However its text is cut into pieces, it is spoken in the same words."""

    def __init__(self, dialect: Dialect, *, normalize: bool = True, lexicon: Lexicon | None = None) -> None:
        if dialect.max_chars < 1:
            raise ValueError(f"max_chars must be positive, not {dialect.max_chars}")
        self._normalize = normalize
        self._inbox = Inbox()
        self._stand_ins = StandIns()
        self._turn: Direction | None = None  # the direction of the next word, if a tag stands before it
        self.casting = Casting(dialect)
        self._markup = MarkupReader(self.casting, verbatim=not normalize)
        passage_chars = min(max(dialect.max_chars, _MIN_PASSAGE_CHARS), _MAX_PASSAGE_CHARS)
        self._splitter = Splitter(self.casting.guesser(dialect), passage_chars, lexicon, self._stand_ins)
        self._wording = Wording(self.casting, self._stand_ins, lexicon, normalize=normalize)
        self._silence = Silence()
        self._ready: deque[Sentence] = deque()
        self._closing: Break | None = None  # the break that ends the prose in the splitter
        self._idle = False
        self._is_spent = True  # nothing is to be had until it is told more
        self._spoken_chars = 0  # since the last flush

    @property
    def pending_chars(self) -> int:
        """Characters pushed and not yet consumed."""
        return self._inbox.chars + self._markup.pending_chars + self._splitter.pending_chars

    def rehearse(self, text: str) -> None:
        """Raises now what `pop` would raise later for the tags near the start of a whole text."""
        opening = text[:_REHEARSED_CHARS]
        if ("<" in opening or "[" in opening) and _MAY_BE_REFUSED.search(opening):
            markup, turn = MarkupReader(self.casting, verbatim=not self._normalize), None
            end = Flush(is_mark=False, more=False) if len(opening) == len(text) else None
            markup.feed(clean(opening, keep_emoji=not self._normalize))
            while (item := markup.read(end)) is not None:
                if isinstance(item, Direction):
                    turn = item
                elif turn and isinstance(item, str) and has_speech(item):
                    self.casting(turn)

    def push(self, text: str) -> None:
        self._inbox.push(text)
        self._idle, self._is_spent = self._idle and not text, False

    def flush(self, *, mark: bool = False, more: bool = False) -> None:
        """Makes everything pushed so far speakable, and with `mark`, follows it with one. More may be pushed.

        If `more` is expected, half a direction waits for its other half.
        """
        self._inbox.flush(Flush(mark, more))
        self._is_spent = False

    def idle(self) -> None:
        """Says that the writer has paused: the buffered text is released if it looks finished."""
        self._idle, self._is_spent = True, False

    def pop(self) -> Sentence | None:
        """The next certain sentence, or None if there is none yet.

        The work per call is bounded: in a long stretch with nothing to say it returns an empty sentence with no pause.
        Raises ValueError for a tag that cannot be honoured.
        """
        steps = 0
        while not self._ready:
            if steps == _STEPS_PER_POP:
                return _NOTHING_YET
            if self._is_spent or not self._advance():
                self._is_spent = True
                return None
            steps += 1
        return self._ready.popleft()

    def _advance(self) -> bool:
        """Does one bounded piece of work, as far downstream as there is any. False if there is none."""
        if passage := self._splitter.sentence(closed=self._closing is not None):
            self._speak(passage)
        elif self._closing:
            pause, self._closing = self._closing, None
            self._pass_break(pause)
        elif (item := self._markup.read(flush := self._inbox.flush_ahead)) is not None:
            if isinstance(item, str) and self._turn is None:
                self._splitter.append(item)
            elif isinstance(item, Break):
                self._closing = item
            elif isinstance(item, Direction):
                self._turn = item
            else:
                self._take_in(item)
        elif flush:
            self._inbox.pass_flush()
            self._closing = _MARK if flush.is_mark else _FLUSH
        elif self._inbox.chars:
            self._markup.feed(clean(self._inbox.take(), keep_emoji=not self._normalize))
        else:
            return self._release_early()
        return True

    def _release_early(self) -> bool:
        """With all input read and no sentence certain, settles for less."""
        idle, self._idle = self._idle, False
        if idle and self._markup.unread == "!":  # held in case an image follows
            self.flush()
            return True
        if idle and self._splitter.looks_finished():
            self._closing = _FLUSH  # of the prose only: half a fence or tag must stay whole
            return True
        if (idle or self._spoken_chars < _OPENING_CHARS) and (passage := self._splitter.clause()):
            self._speak(passage)
            return True
        return False

    def _pass_break(self, pause: Break) -> None:
        self._silence.add(pause)
        if pause is _FLUSH or pause is _MARK:
            self._spoken_chars = 0
            if self._silence.requested:
                self._ready.append(Sentence("", (), self._silence.take(before_speech=False)))
        if pause is _MARK:
            self._ready.append(Sentence("", (), 0.0, is_mark=True))

    def _take_in(self, item: str | Insert) -> None:
        prose = item if isinstance(item, str) else self._stand_ins.add(item)
        if self._turn is not None:
            # Only at the next word, so that the full stop after a closing tag stays with the word before it.
            if not (prose := self._splitter.append_trailing(prose)):
                return
            self._splitter.append_turn(self._stand_ins.add(self._turn), self.casting.guesser(self.casting(self._turn)))
            self._turn = None
        self._splitter.append(prose)
        if isinstance(item, Insert) and self._stand_ins.chars > _MAX_INSERTED_CHARS:
            self._closing = _CUT

    def _speak(self, passage: Passage) -> None:
        is_last = self._closing is not None and not self._splitter.pending_chars
        ends_block = is_last and (self._closing in _BLOCK_ENDS or passage.text.endswith(("|", ")")))
        stretches = self._wording.read(passage, ends_block=ends_block)
        for alignment, direction, max_chars, pronunciations, runs_on in stretches:
            for start, end in cutting.spans(alignment.text, max_chars, pronunciations):
                own = pronunciations and [each.moved(-start) for each in pronunciations if start <= each.start < end]
                if has_speech(text := alignment.text[start:end]):
                    words, pause = LazyWords(alignment, start, end), self._silence.take()
                    is_joined = runs_on and end == len(alignment.text)
                    self._ready.append(Sentence(text, words, pause, False, own or (), direction, is_joined))
                    self._spoken_chars += len(text)
        if passage.ends_sentence:
            self._silence.add(SENTENCE)
        if self._stand_ins.inserts or self._stand_ins.turns:
            self._stand_ins.keep_those_in(self._splitter.text)


def load_language(language: str) -> None:
    """Loads whatever is slow, so that no request pays for it."""
    if find_language(language).code == "zh":
        chinese.load()
    stream = TextStream(Dialect(language, max_chars=_MAX_PASSAGE_CHARS))
    stream.push("Dr. Li paid $4.50 for 2 kg. It was late.")
    stream.flush()
    while stream.pop():
        pass
