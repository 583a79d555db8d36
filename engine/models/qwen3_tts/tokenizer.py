"""Qwen's byte-level BPE. It knows no special tokens, so no text can become one: the prompt adds them by id."""

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from heapq import heappop, heappush
from itertools import count

import regex

from evenvox.engine.models.common.checkpoints import BadData

Tokenizer = Callable[[str], list[int]]

WORDS = regex.compile(
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)

# The files write each byte that is blank or invisible in Latin-1 as a letter from U+0100 up.
_STAND_INS = dict(zip([*range(0x21), *range(0x7F, 0xA1), 0xAD], count(0x100)))
_LONGEST_KEPT_WORD = 24


class BytePairs:
    def __init__(self, ids: Mapping[str, int], merges: Sequence[str]) -> None:
        """`merges` are pairs of pieces with a space between, in the order in which they apply."""
        for piece in *_spelled(bytes(range(256))), *(merge.replace(" ", "") for merge in merges):
            if piece not in ids:
                raise BadData(f"the vocabulary lacks the piece {piece[:40]!r}")
        self._ids, self._ranks = ids, {merge: rank for rank, merge in enumerate(merges)}
        self._known_word = lru_cache(maxsize=2**15)(self._word)

    def __call__(self, text: str) -> list[int]:
        return [
            token
            for word in WORDS.findall(unicodedata.normalize("NFC", text))
            for token in (self._known_word if len(word) <= _LONGEST_KEPT_WORD else self._word)(word)
        ]

    def _word(self, word: str) -> list[int]:
        """Pieces are kept by where they start. A heap of their pairs keeps a huge word from taking seconds."""
        pieces = dict(enumerate(_spelled(word.encode(errors="replace"))))
        before = {start: start - 1 for start in pieces}
        pairs: list[tuple[int, int, str]] = []

        def pair_at(start: int) -> str:
            return f"{pieces[start]} {pieces.get(start + len(pieces[start]), '')}" if start in pieces else ""

        def offer(start: int) -> None:
            if (rank := self._ranks.get(pair := pair_at(start))) is not None:
                heappush(pairs, (rank, start, pair))

        for start in pieces:
            offer(start)
        while pairs:
            _, start, pair = heappop(pairs)
            if pair == pair_at(start):  # neither piece has been merged since
                pieces[start] += pieces.pop(start + len(pieces[start]))
                before[start + len(pieces[start])] = start
                offer(before[start])
                offer(start)
        return [self._ids[piece] for piece in pieces.values()]


def _spelled(data: bytes) -> str:
    return data.decode("latin-1").translate(_STAND_INS)
