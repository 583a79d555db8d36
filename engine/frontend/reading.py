"""An utterance's text as phrases, a sentence at a time."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import islice

from evenvox.engine.frontend.catalog import Catalog, next_sentence
from evenvox.engine.frontend.scribe import Order
from evenvox.engine.frontend.scribes import Scribes
from evenvox.engine.models.card import Narrator, Phrase
from evenvox.engine.options import Options
from evenvox.engine.text import Sentence

LONG_TEXT_CHARS = 5_000
ORDER_SENTENCES = 16  # reading them holds the event loop for about a millisecond
ORDERS_AHEAD = 4  # for each scribe


@dataclass(slots=True)
class _Line:
    sentence: Sentence
    phrases: list[Phrase] | None = None
    is_with_scribe: bool = False


class Reading:
    """While much of a whole file is left, scribes make its phrases ahead. They are the same whoever makes them."""

    def __init__(self, catalog: Catalog, scribes: Scribes, options: Options, speed: float) -> None:
        """`speed` is that of the workers, in times real time."""
        self.card, self.narrator, self.text = catalog.open(options)
        self._catalog, self._options, self._speed = catalog, options, speed
        self._scribes = scribes
        self._lines: deque[_Line] = deque()
        self._order: Callable[[list[Sentence]], Order] | None = None
        # The phrases of a narrator that remembers depend on the speech so far.
        self._may_delegate = not options.stream and type(self.narrator).remember is Narrator.remember

    @property
    def has_more(self) -> bool:
        """Whether a sentence has been read and not taken."""
        return bool(self._lines)

    def look_ahead(self) -> None:
        if not self._lines and (sentence := next_sentence(self.text)):
            self._lines.append(_Line(sentence))

    def take(self, wake: Callable[[], None]) -> tuple[float, list[Phrase]] | None:
        """The next sentence's pause and phrases. If there is none and yet it `has_more`, `wake` will be called."""
        if self._may_delegate and self.text.pending_chars > LONG_TEXT_CHARS:
            self._delegate(wake)
        self.look_ahead()
        if not self._lines or self._lines[0].is_with_scribe:
            return None
        line = self._lines.popleft()
        phrases = self.narrator.phrases(line.sentence) if line.phrases is None else line.phrases
        return line.sentence.pause_seconds, phrases

    def clear(self) -> None:
        self._lines.clear()

    def _delegate(self, wake: Callable[[], None]) -> None:
        scribes = self._scribes
        if self._order is None:
            scribes.start(self._speed)
            self._order = _ordering(self.card.id, self._catalog.find_voice(self._options)[1], self._options)
        if len(self._lines) >= ORDER_SENTENCES * ORDERS_AHEAD * len(scribes.ready):
            return
        if sentences := list(islice(iter(partial(next_sentence, self.text), None), ORDER_SENTENCES)):
            lines = [_Line(sentence, is_with_scribe=True) for sentence in sentences]
            self._lines += lines
            scribes.ask(self._order(sentences), partial(_fill, lines, wake))


def _ordering(model: str, voice: str, options: Options) -> Callable[[list[Sentence]], Order]:
    fields, timed = options.model_dump_json(include=Options.model_fields.keys() - {"lexicon"}), options.timestamps
    return lambda sentences: Order(model, voice, fields, [(s.text, list(s.words) if timed else []) for s in sentences])


def _fill(lines: list[_Line], wake: Callable[[], None], answer: list[list[Phrase]] | None) -> None:
    for index, line in enumerate(lines):
        line.phrases, line.is_with_scribe = answer[index] if answer else None, False
    wake()
