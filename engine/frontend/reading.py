"""An utterance's text as phrases, a sentence at a time."""

import asyncio
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import islice

from evenvox.engine.errors import SpeechError
from evenvox.engine.frontend.cast import Cast, Role
from evenvox.engine.frontend.catalog import next_sentence
from evenvox.engine.frontend.front_end import FrontEnd
from evenvox.engine.frontend.scribe import Dictation
from evenvox.engine.models.card import Narrator, Phrase
from evenvox.engine.options import Options
from evenvox.engine.text import Sentence

LONG_TEXT_CHARS = 2_000
DICTATED_SENTENCES = 16  # reading them holds the event loop for about a millisecond
DICTATIONS_AHEAD = 4  # for each scribe


@dataclass(slots=True)
class _Ahead:
    sentence: Sentence
    role: Role
    phrases: list[Phrase] | None = None
    is_with_scribe: bool = False


class Reading:
    """Scribes make a long whole file's phrases ahead. They are the same whoever makes them."""

    def __init__(self, front_end: FrontEnd, options: Options) -> None:
        self.cast, self.text = Cast.open(front_end.catalog, options)
        self._catalog, self._scribes, self._follower = front_end.catalog, front_end.scribes, front_end.follower
        self._options = options
        self._fetch: asyncio.Task[None] | None = None
        self._ahead: deque[_Ahead] = deque()
        self._settled: dict[Role, tuple[str, str]] = {}
        self._is_long_file = False

    @property
    def has_more(self) -> bool:
        """Whether a sentence has been read and not taken."""
        return bool(self._ahead)

    @property
    def is_next_phrased(self) -> bool:
        """Whether a scribe has done the work of the next `take`."""
        return bool(self._ahead) and self._ahead[0].phrases is not None

    @property
    def chars_left(self) -> int:
        return self.text.pending_chars + sum(len(ahead.sentence.text) for ahead in self._ahead)

    def rehearse(self, text: str) -> None:
        """So that a bad tag is refused before any audio, and the `cast` is known."""
        try:
            self.text.rehearse(text)
        except ValueError as error:
            raise SpeechError("invalid_request", f"in the text, {error}", "text") from error

    def look_ahead(self) -> None:
        if not self._ahead and (sentence := next_sentence(self.text)):
            self._ahead.append(_Ahead(sentence, self.cast.role(sentence.direction)))

    def take(self, wake: Callable[[], None]) -> tuple[Sentence, Role, list[Phrase]] | None:
        """The next sentence. If there is none and yet it `has_more`, `wake` will be called."""
        if self._has_room_ahead and self._wants_help():
            self._delegate(wake)
        self.look_ahead()
        if not self._ahead or self._ahead[0].is_with_scribe or not self._has_voice(self._ahead[0].role, wake):
            return None
        ahead = self._ahead.popleft()
        if ahead.phrases is None:  # a pause or a mark has no text, and need not wait for espeak
            ahead.phrases = ahead.role.narrator.phrases(ahead.sentence) if ahead.sentence.text else []
        return ahead.sentence, ahead.role, ahead.phrases

    def call_for_scribes(self) -> None:
        if self._wants_help():
            self._scribes.start()

    def _has_voice(self, role: Role, wake: Callable[[], None]) -> bool:
        """Has it fetched, if it is only offered."""
        if role.card.is_installed:
            return True
        if not self._fetch:
            self._fetch = self._follower.fetch(role.card.id)
            self._fetch.add_done_callback(lambda _: wake())
        if not self._fetch.done():
            return False
        fetch, self._fetch = self._fetch, None
        fetch.result()
        present = self.cast.recast(role)
        for ahead in self._ahead:
            ahead.role = present if ahead.role is role else ahead.role
        return True

    def _may_delegate(self, role: Role) -> bool:
        """Scribes know only the voices of the moment, and a narrator that remembers depends on the speech so far."""
        is_current = role.card.is_installed and self._catalog.cards.get(role.card.id) is role.card
        return is_current and type(role.narrator).remember is Narrator.remember

    def _wants_help(self) -> bool:
        """Up to its end, since a book may come as many chapters."""
        self._is_long_file |= not self._options.stream and self.text.pending_chars > LONG_TEXT_CHARS
        return self._is_long_file and any(map(self._may_delegate, self.cast.roles.values()))

    @property
    def _has_room_ahead(self) -> bool:
        return len(self._ahead) < DICTATED_SENTENCES * DICTATIONS_AHEAD * len(self._scribes.ready)

    def _delegate(self, wake: Callable[[], None]) -> None:
        by_role: dict[Role, list[_Ahead]] = {}
        for sentence in islice(iter(partial(next_sentence, self.text), None), DICTATED_SENTENCES):
            role = self.cast.role(sentence.direction)
            self._ahead.append(ahead := _Ahead(sentence, role, is_with_scribe=self._may_delegate(role)))
            if ahead.is_with_scribe:
                by_role.setdefault(role, []).append(ahead)
        for role, dictated in by_role.items():
            self._scribes.ask(self._dictation(role, dictated), partial(_fill, dictated, wake))

    def _dictation(self, role: Role, dictated: list[_Ahead]) -> Dictation:
        if role not in self._settled:
            _, voice, settled = self._catalog.settle(role.options)
            self._settled[role] = voice, settled.model_dump_json()
        sentences, timed = (ahead.sentence for ahead in dictated), self._options.timestamps
        texts = [(each.text, list(each.words) if timed else [], list(each.pronunciations)) for each in sentences]
        return Dictation(role.card.id, *self._settled[role], texts)


def _fill(dictated: list[_Ahead], wake: Callable[[], None], answer: list[list[Phrase] | None] | None) -> None:
    for index, ahead in enumerate(dictated):
        ahead.phrases, ahead.is_with_scribe = answer[index] if answer else None, False
    wake()
