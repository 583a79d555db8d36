"""Written text in, speakable sentences out."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Sentence:
    text: str
    words: Sequence[Word]
    pause_seconds: float


class Lexicon:
    def __init__(self, entries: Mapping[str, str], base: "Lexicon | None" = None) -> None:
        self.entries: dict[str, str] = {**(base.entries if base else {}), **entries}


class TextStream:
    def __init__(
        self,
        *,
        language: str,
        max_chars: int,
        normalize: bool = True,
        lexicon: Lexicon | None = None,
        keep_tags: Collection[str] = (),
    ) -> None:
        self._max_chars = max_chars
        self._text = ""
        self._flushed = 0
        self._pause = 0.0

    @property
    def pending_chars(self) -> int:
        return len(self._text)

    def push(self, text: str) -> None:
        self._text += text

    def flush(self) -> None:
        self._flushed = len(self._text)

    def idle(self) -> None:
        if self._text.rstrip().endswith((".", "!", "?")):
            self.flush()

    def pop(self) -> Sentence | None:
        window = self._text[: self._max_chars]
        if match := re.search(r"[.!?]\s", window):
            end = match.end()
        elif len(self._text) > self._max_chars:
            end = window.rfind(" ") + 1 or len(window)
        elif self._flushed:
            end = self._flushed
        else:
            return None
        text = " ".join(re.sub("[\0\ud800-\udfff]", "", window[:end]).split())
        self._text, self._flushed = self._text[end:], max(0, self._flushed - end)
        if not re.search(r"\w", text):
            return Sentence("", (), 0.0)
        pause, self._pause = self._pause, 0.15
        return Sentence(text, [Word(m[0], *m.span()) for m in re.finditer(r"\S+", text)], pause)


def load_language(language: str) -> None:
    """Loads whatever is slow, so that no request pays for it."""
