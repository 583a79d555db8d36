"""Drives the text reader: inbox → markup → sentences → words → parts under the model's limit."""

import unicodedata
from collections import deque
from collections.abc import Collection

from . import chinese, cutting, typography
from .boundaries import Passage, Splitter
from .characters import FIRST_STAND_IN, clean, has_speech
from .inbox import Inbox
from .languages import find_language
from .lexicon import Lexicon
from .markup import MarkupReader
from .pauses import LINE, PARAGRAPH, SENTENCE_SECONDS, Break, Silence
from .phrases import PHRASES, Phrases
from .sentence import Alignment, LazyWords, Sentence

_STEPS_PER_POP = 8
# Live text is released by the clause until this much is spoken; by then the writer is ahead of the voice.
_OPENING_CHARS = 40
# The written text read at once: enough context for the rules, little enough for an event loop.
_MIN_PASSAGE_CHARS = 120
_MAX_PASSAGE_CHARS = 400

_NOTHING_YET = Sentence("", (), 0.0)
_SENTENCE_BREAK = Break(SENTENCE_SECONDS)
_FLUSH, _MARK = Break(0.0), Break(0.0)  # told apart by identity


class TextStream:
    """One utterance. However its text is cut into pieces, it is spoken in the same words.

    `max_chars` limits the length of `Sentence.text`. `keep_tags` are a model's own tags, in square or angle brackets,
    which pass through untouched.
    """

    def __init__(
        self,
        *,
        language: str,
        max_chars: int,
        normalize: bool = True,
        lexicon: Lexicon | None = None,
        keep_tags: Collection[str] = (),
    ) -> None:
        if max_chars < 1:
            raise ValueError(f"max_chars must be positive, not {max_chars}")
        self._language = find_language(language)
        self._verbalize, stops = self._language.load()
        self._max_chars = max_chars
        self._normalize = normalize
        self._lexicon = lexicon
        self._tags = tuple(keep_tags)
        self._inbox = Inbox()
        self._markup = MarkupReader(
            verbatim=not normalize, keep_tags=self._tags, phrases=PHRASES.get(self._language.code, Phrases())
        )
        passage_chars = min(max(max_chars, _MIN_PASSAGE_CHARS), _MAX_PASSAGE_CHARS)
        self._splitter = Splitter(self._language.code, stops, passage_chars, lexicon)
        self._silence = Silence()
        self._ready: deque[Sentence] = deque()
        self._closing: Break | None = None  # the break that ends the prose in the splitter
        self._idle = False
        self._spoken_chars = 0  # since the last flush

    @property
    def pending_chars(self) -> int:
        """Characters pushed and not yet consumed."""
        return self._inbox.chars + self._markup.pending_chars + self._splitter.pending_chars

    def push(self, text: str) -> None:
        self._inbox.push(text)
        self._idle = self._idle and not text

    def flush(self, *, mark: bool = False) -> None:
        """Makes everything pushed so far speakable, and with `mark`, follows it with one. More may be pushed."""
        self._inbox.flush(mark)

    def idle(self) -> None:
        """Says that the writer has paused: the buffered text is released if it looks finished."""
        self._idle = True

    def pop(self) -> Sentence | None:
        """The next certain sentence, or None if there is none yet.

        The work per call is bounded: in a long stretch with nothing to say it returns an empty sentence with no pause.
        Raises ValueError for a pause over the limit.
        """
        steps = 0
        while not self._ready:
            if steps == _STEPS_PER_POP:
                return _NOTHING_YET
            if not self._advance():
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
        elif (item := self._markup.read(final=self._inbox.at_flush)) is not None:
            if isinstance(item, Break):
                self._closing = item
            else:
                self._splitter.append(item)
        elif self._inbox.at_flush:
            self._closing = _MARK if self._inbox.pass_flush() else _FLUSH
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

    def _speak(self, passage: Passage) -> None:
        written, spoken = passage.text, self._read(passage)
        if self._tags:
            tags = dict(enumerate(self._tags, FIRST_STAND_IN))
            written, spoken = written.translate(tags), spoken.translate(tags)
        alignment = Alignment(written, spoken)
        for start, end in cutting.spans(alignment.text, self._max_chars):
            if has_speech(text := alignment.text[start:end]):
                self._ready.append(Sentence(text, LazyWords(alignment, start, end), self._silence.take()))
                self._spoken_chars += len(text)
        if passage.ends_sentence:
            self._silence.add(_SENTENCE_BREAK)

    def _read(self, passage: Passage) -> str:
        if passage.context:
            whole = self._read(passage._replace(text=f"{passage.context} {passage.text}", context=""))
            return whole.split(" ", passage.context.count(" ") + 1)[-1]
        text = unicodedata.normalize("NFC", passage.text)
        if self._lexicon:
            text = self._lexicon.respell(text)
        if not self._normalize:
            return text
        text = typography.punctuate(self._verbalize(typography.simplify(text)))
        is_last = self._closing is not None and not self._splitter.pending_chars
        ends_block = self._closing in (LINE, PARAGRAPH) or passage.text.endswith(("|", ")"))
        return typography.finish(text) if is_last and ends_block else text


def load_language(language: str) -> None:
    """Loads whatever is slow, so that no request pays for it."""
    if find_language(language).code == "zh":
        chinese.load()
    stream = TextStream(language=language, max_chars=_MAX_PASSAGE_CHARS)
    stream.push("Dr. Li paid $4.50 for 2 kg. It was late.")
    stream.flush()
    while stream.pop():
        pass
