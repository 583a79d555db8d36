"""Timestamps ask for each word's phonemes alone, and most words have been asked for before."""

from evenvox.engine.text.phonemes.children import Children
from evenvox.engine.text.phonemes.espeak_ng import BETWEEN_LINES, Espeak, espeak

MOST_WORDS, LONGEST_WORD = 16_384, 32


class RememberingEspeak(Espeak):
    """For a word on each line. What it remembers outlasts a child that went wrong, so it is not for what is heard."""

    def __init__(self, children: Children) -> None:
        super().__init__(children)
        self._known: dict[tuple[str, str], str] = {}

    def phonemes(self, text: str, language: str) -> str:
        words = text.split("\n")
        found = {word: self._known.get((language, word), "") for word in words}
        if new := [word for word, phonemes in found.items() if not phonemes]:
            found.update(zip(new, super().phonemes("\n".join(new), language).split(BETWEEN_LINES), strict=True))
            if len(self._known) >= MOST_WORDS:
                self._known.clear()
            self._known.update({(language, word): found[word] for word in new if len(word) <= LONGEST_WORD})
        return BETWEEN_LINES.join([found[word] for word in words])


_remembering = RememberingEspeak(espeak().children)


def remembering_espeak() -> Espeak:
    return _remembering
