"""Finds each word among a sentence's phonemes.

Counting spaces would not do: espeak joins some words ("in the"), splits others, and says many differently in context.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

_SILENT = " .,;:!?"


def locate_words(words: Sequence[str], sentence: str) -> list[tuple[int, int]]:
    """The (start, end) in `sentence` of each word, given the phonemes that the word has alone."""
    words = [word.strip(_SILENT) for word in words]
    joined = " ".join(words)
    # Where each index of `joined` falls in `sentence`. Between two matches, the phonemes are shared out evenly.
    places: list[int] = []
    matches = [(-1, -1), *_common_subsequence(joined, sentence), (len(joined), len(sentence))]
    for (before, new_before), (index, new_index) in pairwise(matches):
        gap, new_gap = index - before - 1, new_index - new_before - 1
        places += (new_before + 1 + step * new_gap // gap for step in range(gap))
        places.append(new_index)

    spans: list[tuple[int, int]] = []
    offset = 0
    for word in words:
        start, end = places[offset], places[offset + len(word)]
        spoken = sentence[start:end]
        start += len(spoken) - len(spoken.lstrip(_SILENT))
        end = start + len(spoken.strip(_SILENT))
        if word and start == end and spans and spans[-1][1] - spans[-1][0] > 1:
            # Nothing of it was recognised, because it became the last vowel of the word before, as in "for a".
            first, end = spans.pop()
            start = end - 1
            spans.append((first, start))
        spans.append((start, end))
        offset += len(word) + 1
    return spans


def _common_subsequence(left: str, right: str) -> list[tuple[int, int]]:
    """The index pairs of a longest one. difflib would pair the wrong repeats in "five five five, five five".

    Each row of the usual table is one integer, whose bit j is clear where `right[j]` adds to the length.
    """
    occurrences: defaultdict[str, int] = defaultdict(int)
    for index, character in enumerate(right):
        occurrences[character] |= 1 << index
    rows = [(1 << len(right)) - 1]
    for character in left:
        matched = rows[-1] & occurrences[character]
        rows.append(((rows[-1] + matched) | (rows[-1] - matched)) & rows[0])

    pairs, i, j = [], len(left) - 1, len(right) - 1
    while i >= 0 and j >= 0:
        if rows[i + 1] >> j & 1:
            j -= 1
        elif rows[i] >> j & 1:
            pairs.append((i, j))
            i, j = i - 1, j - 1
        else:
            i -= 1
    return pairs[::-1]
