"""A companion process that turns sentences into phrases. The first line that it reads lists the models.

It forks once for each socket among its arguments, so that several scribes start as quickly as one and share its memory.
"""

import gc
import os
import socket
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress

import msgspec

from evenvox.engine.errors import SpeechError
from evenvox.engine.models import Source, open_card
from evenvox.engine.models.card import Card, Narrator, Phrase
from evenvox.engine.options import Options
from evenvox.engine.processes.companion import as_line, socket_to_parent
from evenvox.engine.text import Pronunciation, Sentence, Word


class Dictation(msgspec.Struct, array_like=True):
    """Answered with the phrases of each sentence, or None for one that is refused."""

    model: str
    voice: str
    options: str
    """As JSON."""
    sentences: list[tuple[str, list[Word], list[Pronunciation]]]


def main() -> None:
    sockets = [socket_to_parent(), *(socket.socket(fileno=int(each)) for each in sys.argv[1:])]
    with suppress(ConnectionError):
        with sockets[0].makefile("rb") as lines:  # nothing follows until it has answered
            sources = msgspec.json.decode(lines.readline() or b"[]", type=list[Source])
        cards = {card.id: card for card in map(open_card, sources)}
        _warm_up(cards.values())
        with _fork_for_each(sockets) as parent:
            _take_dictations(parent, cards)


def _warm_up(cards: Iterable[Card]) -> None:
    if card := next((card for card in cards if card.takes_phonemes and card.voices), None):
        with suppress(SpeechError):
            _phrases(card.narrator(next(iter(card.voices)), Options()), "One.", [], [])
    gc.freeze()  # or each fork's first collection would copy every page


def _fork_for_each(sockets: list[socket.socket]) -> socket.socket:
    """Returns in each process, with the only socket that it keeps open."""
    own = next((each for each in sockets[1:] if not os.fork()), sockets[0])
    for other in set(sockets) - {own}:
        other.close()
    return own


def _take_dictations(parent: socket.socket, cards: Mapping[str, Card]) -> None:
    parent.sendall(b"\n")
    with parent.makefile("rb") as lines:
        for line in lines:
            if not line.endswith(b"\n"):  # the parent was killed as it wrote
                return
            dictation = msgspec.json.decode(line, type=Dictation)
            narrator = cards[dictation.model].narrator(dictation.voice, Options.model_validate_json(dictation.options))
            parent.sendall(as_line([_phrases(narrator, *sentence) for sentence in dictation.sentences]))


def _phrases(narrator: Narrator, text: str, words: list[Word], given: list[Pronunciation]) -> list[Phrase] | None:
    try:
        return narrator.phrases(Sentence(text, words, 0.0, pronunciations=given))
    except SpeechError:
        return None  # the front end tries it too, and tells the caller


if __name__ == "__main__":
    main()
