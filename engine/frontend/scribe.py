"""A companion process that turns sentences into phrases. The first line that it reads lists the models."""

from contextlib import suppress

import msgspec

from evenvox.engine.errors import SpeechError
from evenvox.engine.models import Source, open_card
from evenvox.engine.models.card import Narrator, Phrase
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
    with suppress(ConnectionError), socket_to_parent() as parent, parent.makefile("rb") as lines:
        sources = msgspec.json.decode(lines.readline() or b"[]", type=list[Source])
        cards = {card.id: card for card in map(open_card, sources)}
        parent.sendall(b"\n")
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
