"""Finds each word among a sentence's phonemes.

Counting spaces would not do: espeak joins some words ("in the"), splits others, and says many differently in context.
"""

from collections.abc import Iterable, Iterator, Sequence

_SILENT = " .,;:!?"


def locate_words(words: Sequence[str], sentence: str) -> list[tuple[int, int]]:
    """The (start, end) in `sentence` of each word, given the phonemes that the word has alone."""
    words = [word.strip(_SILENT) for word in words]
    edges: list[int] = []
    offset = 0
    for word in words:
        edges += offset, offset + len(word)
        offset += len(word) + 1
    places = _places(edges, " ".join(words), sentence)

    spans: list[tuple[int, int]] = []
    for word, start, end in zip(words, places, places, strict=True):
        if (spoken := sentence[start:end]) != word:
            start += len(spoken) - len(spoken.lstrip(_SILENT))
            end = start + len(spoken.strip(_SILENT))
        if word and start == end and spans and spans[-1][1] - spans[-1][0] > 1:
            # Nothing of it was recognised, because it became the last vowel of the word before, as in "for a".
            first, end = spans.pop()
            start = end - 1
            spans.append((first, start))
        spans.append((start, end))
    return spans


def _places(indices: Iterable[int], old: str, new: str) -> Iterator[int]:
    """Where each of some rising indices of `old` falls in `new`. Between two matches, they are shared out evenly.

    The matches are a longest common subsequence. difflib would pair the wrong repeats in "five five five, five five".
    """
    from rapidfuzz.distance import LCSseq  # 3 MB, which a server that times no words is spared

    # Unlike endings keep rapidfuzz from pairing the last phonemes first, so that a tie always goes to the earlier one.
    blocks = iter(LCSseq.editops(new + "\0", old + "\1").as_matching_blocks())
    start = end = new_start = new_end = last_end = last_new_end = 0
    for index in indices:
        while index >= end:
            last_end, last_new_end, block = end, new_end, next(blocks)
            # The last block is empty, and stands for the two ends.
            start, new_start = min(block.b, len(old)), min(block.a, len(new))
            end, new_end = start + (block.size or 1), new_start + block.size
        if index >= start:
            yield new_start + index - start
        else:
            yield last_new_end + (index - last_end) * (new_start - last_new_end) // (start - last_end)
