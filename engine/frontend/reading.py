"""An utterance's text as phrases, a sentence at a time."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice

from evenvox.engine.frontend.catalog import Catalog, next_sentence
from evenvox.engine.frontend.scribe import Dictation
from evenvox.engine.frontend.scribes import Scribes
from evenvox.engine.models.card import Narrator, Phrase
from evenvox.engine.options import Options
from evenvox.engine.text import Sentence

LONG_TEXT_CHARS = 5_000
DICTATED_SENTENCES = 16  # reading them holds the event loop for about a millisecond
DICTATIONS_AHEAD = 4  # for each scribe


@dataclass(slots=True)
class _Ahead:
    sentence: Sentence
    phrases: list[Phrase] | None = None
    is_with_scribe: bool = False


class Reading:
    """While much of a whole file is left, scribes make its phrases ahead. They are the same whoever makes them."""

    def __init__(self, catalog: Catalog, scribes: Scribes, options: Options) -> None:
        self.card, self.narrator, self.text = catalog.open(options)
        self._catalog, self._scribes, self._options = catalog, scribes, options
        self._ahead: deque[_Ahead] = deque()
        # The phrases of a narrator that remembers depend on the speech so far.
        self._may_delegate = not options.stream and type(self.narrator).remember is Narrator.remember

    @property
    def has_more(self) -> bool:
        """Whether a sentence has been read and not taken."""
        return bool(self._ahead)

    @property
    def chars_left(self) -> int:
        return self.text.pending_chars + sum(len(ahead.sentence.text) for ahead in self._ahead)

    def look_ahead(self) -> None:
        if not self._ahead and (sentence := next_sentence(self.text)):
            self._ahead.append(_Ahead(sentence))

    def take(self, wake: Callable[[], None]) -> tuple[Sentence, list[Phrase]] | None:
        """The next sentence and its phrases. If there is none and yet it `has_more`, `wake` will be called."""
        if self._scribes.ready and self._wants_help:
            self._delegate(wake)
        self.look_ahead()
        if not self._ahead or self._ahead[0].is_with_scribe:
            return None
        ahead = self._ahead.popleft()
        return ahead.sentence, self.narrator.phrases(ahead.sentence) if ahead.phrases is None else ahead.phrases

    def call_for_scribes(self) -> None:
        if self._wants_help:
            self._scribes.start()

    @property
    def _wants_help(self) -> bool:
        return self._may_delegate and self.text.pending_chars > LONG_TEXT_CHARS

    @cached_property
    def _voice_and_options(self) -> tuple[str, str]:
        _, voice, settled = self._catalog.settle(self._options)
        return voice, settled.model_dump_json()

    def _delegate(self, wake: Callable[[], None]) -> None:
        if len(self._ahead) >= DICTATED_SENTENCES * DICTATIONS_AHEAD * len(self._scribes.ready):
            return
        if sentences := list(islice(iter(partial(next_sentence, self.text), None), DICTATED_SENTENCES)):
            dictated = [_Ahead(sentence, is_with_scribe=True) for sentence in sentences]
            self._ahead += dictated
            texts = [(each.text, list(each.words) if self._options.timestamps else []) for each in sentences]
            self._scribes.ask(Dictation(self.card.id, *self._voice_and_options, texts), partial(_fill, dictated, wake))


def _fill(dictated: list[_Ahead], wake: Callable[[], None], answer: list[list[Phrase]] | None) -> None:
    for index, ahead in enumerate(dictated):
        ahead.phrases, ahead.is_with_scribe = answer[index] if answer else None, False
    wake()
