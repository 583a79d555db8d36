"""Text that was pushed and not yet looked at."""

from collections import deque
from typing import NamedTuple

_SLICE_CHARS = 512


class Flush(NamedTuple):
    is_mark: bool
    more: bool
    """Whether more text may follow."""


class Inbox:
    """Holds pieces by reference and hands them out in small slices, so that a huge push costs nothing up front."""

    def __init__(self) -> None:
        self._pieces: deque[str | Flush] = deque()
        self._offset = 0
        self._after_return = False
        self.chars = 0

    @property
    def flush_ahead(self) -> Flush | None:
        return first if self._pieces and isinstance(first := self._pieces[0], Flush) else None

    def push(self, text: str) -> None:
        if text:
            self._pieces.append(text)
            self.chars += len(text)

    def flush(self, flush: Flush) -> None:
        if flush.is_mark or not self._pieces or self._pieces[-1] != flush:
            self._pieces.append(flush)

    def pass_flush(self) -> None:
        self._pieces.popleft()

    def take(self) -> str:
        """The next slice, which stops short of a flush."""
        text = ""
        while self._pieces and isinstance(piece := self._pieces[0], str) and len(text) < _SLICE_CHARS:
            part = piece[self._offset : self._offset + _SLICE_CHARS - len(text)]
            text += part
            self._offset += len(part)
            if self._offset == len(piece):
                self._pieces.popleft()
                self._offset = 0
        self.chars -= len(text)
        # A CRLF that was cut in two is still one line break.
        split_crlf, self._after_return = self._after_return, text.endswith("\r")
        return text.removeprefix("\n") if split_crlf else text
