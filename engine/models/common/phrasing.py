"""A sentence to phrases, for the models that read phonemes."""

from abc import abstractmethod
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain

from evenvox.engine.models.card import Narrator, Phrase, WordTokens
from evenvox.engine.text import Sentence
from evenvox.engine.text.phonemes import Transcript

Word = tuple[str, int, int]
"""As it was written, and its span among the phonemes."""


class PhonemeNarrator(Narrator):
    @abstractmethod
    def transcribe(self, sentence: Sentence, with_spans: bool) -> Transcript: ...

    def phonemes_and_words(self, sentence: Sentence, with_words: bool) -> tuple[str, list[Word]]:
        phonemes, spans = self.transcribe(sentence, with_words)
        words = sentence.words if with_words else ()
        return phonemes, [(word.text, *span) for word, span in zip(words, spans, strict=True)]

    def pronounced(self, sentence: Sentence) -> list[tuple[str, str]]:
        """Each word as it was written, and its phonemes."""
        phonemes, words = self.phonemes_and_words(sentence, with_words=True)
        return [(text, phonemes[start:end]) for text, start, end in words]


@dataclass(frozen=True, slots=True)
class Phraser:
    """Each phrase is `begin`, the ids of a run of phonemes, and `end`."""

    begin: list[int]
    end: list[int]
    max_tokens: int

    def join(self, ids: Iterable[list[int]]) -> list[int]:
        return [*self.begin, *chain.from_iterable(ids), *self.end]

    def phrases(
        self, phonemes: str, ids: list[list[int]], words: Sequence[Word], first_cut: int | None = None
    ) -> list[Phrase]:
        """`ids` are those of each phoneme. The first phrase ends no later than `first_cut`."""
        offsets = list(accumulate(map(len, ids), initial=0))
        phrases = []
        for start, end in self._runs(phonemes, offsets, first_cut):
            shift = len(self.begin) - offsets[start]
            stop = start + len(phonemes[start:end].rstrip(" "))
            placed = [
                WordTokens(text, offsets[min(first, stop)] + shift, offsets[min(last, stop)] + shift)
                for text, first, last in words
                if start <= first < end or first == end == len(phonemes)
            ]
            phrases.append(Phrase(self.join(ids[start:stop]), placed))
        return phrases

    def _runs(self, phonemes: str, offsets: list[int], first_cut: int | None) -> Iterator[tuple[int, int]]:
        """A run that reaches the limit ends after a clause in its second half, or else after a word."""
        start, limit = 0, self.max_tokens - len(self.begin) - len(self.end)
        while start < len(phonemes):
            end = bisect_right(offsets, offsets[start] + limit) - 1
            if first_cut and start < first_cut <= end:
                end = first_cut
            elif end < len(phonemes):
                clause = max(phonemes.rfind(f"{mark} ", (start + end) // 2, end) for mark in ",;:—")
                end = clause + 2 if clause >= 0 else phonemes.rfind(" ", start, end) + 1 or end
            yield start, end
            start = end
