"""Finds each word among a sentence's phonemes.

Counting spaces would not do: espeak joins some words ("in the"), splits others, and says many differently in context.
"""

from collections.abc import Sequence
from difflib import SequenceMatcher

_SILENT = " .,;:!?"


def locate_words(words: Sequence[str], sentence: str) -> list[tuple[int, int]]:
    """The (start, end) in `sentence` of each word, given the phonemes that the word has alone."""
    words = [word.strip(_SILENT) for word in words]
    joined = " ".join(words)
    places = [len(sentence)] * (len(joined) + 1)
    for _, start, end, new_start, new_end in SequenceMatcher(None, joined, sentence, autojunk=False).get_opcodes():
        for index in range(start, end):
            places[index] = new_start + (index - start) * (new_end - new_start) // (end - start)

    spans, offset = [], 0
    for word in words:
        start, end = places[min(offset, len(joined))], places[min(offset + len(word), len(joined))]
        spoken = sentence[start:end]
        start += len(spoken) - len(spoken.lstrip(_SILENT))
        spans.append((start, start + len(spoken.strip(_SILENT))))
        offset += len(word) + 1
    return spans
