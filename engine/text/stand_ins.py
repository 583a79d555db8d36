"""Private-use characters that hold a place in prose, so that no rule can change or divide what they stand for.

Input is cleared of such characters.
"""

import re
from typing import NamedTuple

from .direction import Direction

_FIRST, _COUNT = 0xF0000, 65_000
STAND_IN = re.compile(f"([{chr(_FIRST)}-{chr(_FIRST + _COUNT)}])")


class Insert(NamedTuple):
    """Words whose reading is settled. Both forms have the same number of spaces (see `rewriting`)."""

    written: str
    spoken: str
    ipa: str = ""
    is_bare: bool = False
    kind: str = ""  # what `<say-as>` took it for


class StandIns:
    def __init__(self) -> None:
        self.inserts: dict[str, Insert] = {}
        self.turns: dict[str, Direction] = {}
        """Each holds from the word that it is in."""
        self._made = 0

    @property
    def chars(self) -> int:
        return sum(len(insert.written) + len(insert.spoken) for insert in self.inserts.values())

    def add(self, item: Insert | Direction) -> str:
        character, self._made = chr(_FIRST + self._made % _COUNT), self._made + 1
        if isinstance(item, Insert):
            self.inserts[character] = item
        else:
            self.turns[character] = item
        return character

    def keep_those_in(self, text: str) -> None:
        left = STAND_IN.findall(text)
        self.inserts = {each: self.inserts[each] for each in left if each in self.inserts}
        self.turns = {each: self.turns[each] for each in left if each in self.turns}

    def as_written(self, text: str) -> str:
        return STAND_IN.sub(lambda found: self.inserts[found[0]].written if found[0] in self.inserts else "", text)

    def as_plain_words(self, text: str) -> str:
        """With a word that is no abbreviation in the place of each insert."""
        return STAND_IN.sub(lambda found: "thing" * (found[0] in self.inserts), text)
