"""Qwen's byte-level BPE. It knows no special tokens, so no text can become one: the prompt adds them by id."""

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from itertools import count, pairwise

import regex

from evenvox.engine.models.common.checkpoints import BadData

Tokenizer = Callable[[str], list[int]]

WORDS = regex.compile(
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)

# The files write each byte that is blank or invisible in Latin-1 as a letter from U+0100 up.
_STAND_INS = dict(zip([*range(0x21), *range(0x7F, 0xA1), 0xAD], count(0x100)))


class BytePairs:
    def __init__(self, ids: Mapping[str, int], merges: Sequence[str]) -> None:
        """`merges` are pairs of pieces with a space between, in the order in which they apply."""
        for piece in *_spelled(bytes(range(256))), *(merge.replace(" ", "") for merge in merges):
            if piece not in ids:
                raise BadData(f"the vocabulary lacks the piece {piece[:40]!r}")
        self._ids, self._ranks = ids, {merge: rank for rank, merge in enumerate(merges)}
        self._known_word = lru_cache(maxsize=2**15)(self._word)

    def __call__(self, text: str) -> list[int]:
        return [token for word in WORDS.findall(unicodedata.normalize("NFC", text)) for token in self._known_word(word)]

    def _word(self, word: str) -> list[int]:
        pieces, never = list(_spelled(word.encode(errors="replace"))), len(self._ranks)
        ranks = [self._ranks.get(f"{left} {right}", never) for left, right in pairwise(pieces)]
        while (best := min(ranks, default=never)) < never:
            at = ranks.index(best)
            pieces[at] += pieces.pop(at + 1)
            del ranks[at]
            for near in range(max(at - 1, 0), min(at + 1, len(ranks))):
                ranks[near] = self._ranks.get(f"{pieces[near]} {pieces[near + 1]}", never)
        return [self._ids[piece] for piece in pieces]


def _spelled(data: bytes) -> str:
    return data.decode("latin-1").translate(_STAND_INS)
