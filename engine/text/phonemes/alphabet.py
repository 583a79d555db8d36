"""A sentence in one model's phonemes: espeak's, except where the caller or we know better."""

import re
import unicodedata
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from evenvox.engine.errors import SpeechError
from evenvox.engine.text import Sentence, homographs
from evenvox.engine.text.homographs.senses import senses
from evenvox.engine.text.phonemes import ipa, names
from evenvox.engine.text.phonemes.alignment import locate_words
from evenvox.engine.text.phonemes.espeak_ng import BETWEEN_LINES, GAP, GAP_WITH_VOWEL, Espeak, espeak
from evenvox.engine.text.phonemes.remembering import remembering_espeak
from evenvox.engine.text.rewriting import word_set


class Said(NamedTuple):
    """A span of a text, and its phonemes."""

    start: int
    end: int
    phonemes: str


class Transcript(NamedTuple):
    phonemes: str
    spans: list[tuple[int, int]]
    """Of each of the sentence's words, if they were asked for."""


_WEAK_WORDS = word_set("""
    a am an and are as at be been but by can could did do does for from get got had has have he her him his i if in into
    is it its me my not of on or our shall she should than that the their them then there these they this those through
    to us was we were will with would you your
""")
_WORD = re.compile(r"\w+(?:'s\b)?")
_NAME_OR_ELISION = re.compile(r"[A-ZÁŁt](?<!\w.)(?:(?<=[Tt])h['’](?= )|(?<!t)\w+(?:['’]s\b)?)")
_SOUND = re.compile(r"[^\W\dˈˌːʴ]")
_POSSESSIVE = re.compile(r"['’]s\b")
_VOWEL_FIRST = re.compile(f" ?[ˈˌ]?[{ipa.VOWELS}]").match
_LINKING_R = re.compile(f"{ipa.LINKING_R}(?= [ˈˌ]?[{ipa.VOWELS}])")
_DETAIL = str.maketrans("ᵻɐɾʔ", "ɪətt", "ˌː.,;:!?")
_ONE_SYLLABLE = re.compile(f"[^{ipa.VOWELS}]*[{ipa.VOWELS}]+[^{ipa.VOWELS}]*").fullmatch


@dataclass(frozen=True, slots=True)
class Alphabet:
    """How one model writes one language."""

    tag: str
    """espeak's name for the language."""
    symbols: Container[str]
    from_espeak: Callable[[str], str]
    from_ipa: Callable[[str], str]
    """For `ipa.conventional`'s output. It leaves what it does not know."""

    def transcribe(self, sentence: Sentence, with_spans: bool) -> Transcript:
        text, said = sentence.text, self.given(sentence)
        phonemes, said = self._english(text, said) if self.is_english else (self._read(text, said), said)
        if not with_spans or not sentence.words:
            return Transcript(phonemes, [])
        return Transcript(phonemes, locate_words(self._words_alone(sentence, said), phonemes))

    @property
    def is_english(self) -> bool:
        return self.tag.partition("-")[0] == "en"

    def given(self, sentence: Sentence) -> list[Said]:
        """The caller's own phonemes."""
        said = []
        for each in sentence.pronunciations:
            written, end = sentence.text[each.start : each.end].lower(), each.end
            is_weak = written in _WEAK_WORDS if self.is_english else max(len(written), len(each.ipa)) <= 3
            sounds = each.ipa if each.is_bare or is_weak else ipa.stressed(each.ipa, self.tag)
            phonemes = self.spelled(sounds.replace("tʃ", "t.ʃ") if "tsh" in written else sounds)
            if self.is_english and _POSSESSIVE.match(sentence.text, end):
                phonemes, end = self.possessive(phonemes), end + 2
            said.append(Said(each.start, end, phonemes))
        return said

    def spelled(self, written_ipa: str) -> str:
        phonemes = self.from_ipa(ipa.conventional(written_ipa, self.tag)).replace(ipa.BREAK, "")
        phonemes = "".join(self._nearest(symbol, written_ipa) for symbol in phonemes).strip()
        if not _SOUND.search(phonemes):
            raise SpeechError("invalid_request", f"the phonemes {written_ipa[:100]!r} hold no sound", "text")
        return phonemes

    def possessive(self, phonemes: str) -> str:
        return ipa.with_s(phonemes.removesuffix(ipa.LINKING_R), "ᵻ" if ipa.is_american(self.tag) else "ɪ")

    def name(self, word: str) -> str | None:
        stem = word.removesuffix("'s")
        if stem not in names.NAMES:
            return None
        phonemes = self.spelled(names.NAMES[stem])
        return phonemes if stem == word else self.possessive(phonemes)

    def _nearest(self, symbol: str, written_ipa: str) -> str:
        if symbol in self.symbols or symbol == ipa.LINKING_R:
            return symbol
        if symbol in ipa.NEAREST:
            return "".join(self._nearest(each, written_ipa) for each in ipa.NEAREST[symbol])
        name = f"U+{ord(symbol):04X} {unicodedata.name(symbol, '')}".strip()
        message = f"the phonemes {written_ipa[:100]!r} hold {symbol!r} ({name}), which this voice cannot say"
        raise SpeechError("invalid_request", message, "text")

    def _english(self, text: str, given: list[Said]) -> tuple[str, list[Said]]:
        """Where espeak chooses a homograph's right sense, it keeps the word, and gives it the stress of its place."""
        said = _merged(given, list(self._names(text)))
        phonemes = self._read(text, said)
        if senses().keys().isdisjoint(_WORD.findall(text.lower())):
            return phonemes, said
        tokens = homographs.tokens(text)
        words = [token[0] for token in tokens]
        readings = homographs.readings(words)
        heard = [_outline(word) for word in phonemes.split()]
        accent = 1 if ipa.is_american(self.tag) else 2
        corrections = []
        for index, reading in sorted(readings.items()):
            word, right = words[index].lower(), reading[accent]
            if not right or self._is_heard(word, right, heard, accent):
                continue
            links = accent == 2 and word.endswith(("r", "re"))
            corrections.append(Said(*tokens[index].span(), self.from_espeak(right) + ipa.LINKING_R * links))
        if len(corrected := _merged(said, corrections)) == len(said):
            return phonemes, said
        return self._read(text, corrected), corrected

    def _is_heard(self, word: str, right: str, heard: list[str], accent: int) -> bool:
        wanted = _outline(self.from_espeak(right))
        rivals = {_outline(self.from_espeak(sense.reading[accent])) for sense in senses().get(word, ())} - {wanted}
        return rivals.isdisjoint(heard) and any(each.startswith(wanted) for each in heard)

    def _names(self, text: str) -> Iterator[Said]:
        for found in _NAME_OR_ELISION.finditer(text):
            word = found[0].replace("’", "'")
            if word.endswith("'"):
                yield Said(*found.span(), "ðɪ")
            elif phonemes := self.name(word):
                yield Said(*found.span(), phonemes)
            elif names.is_hard_to_start(word):
                yield Said(*found.span(), self.from_espeak(names.eased(word, self.tag)))

    def _words_alone(self, sentence: Sentence, said: list[Said]) -> list[str]:
        lines = [sentence.text[word.start : word.end] for word in sentence.words]
        within, offset = [], 0
        if said := [share for each in said for share in shares(each, sentence)]:
            for word, line in zip(sentence.words, lines, strict=True):
                shift = offset - word.start
                within += [Said(a + shift, b + shift, own.strip()) for a, b, own in said if word.start <= a < word.end]
                offset += len(line) + 1
        return self._read("\n".join(lines), within, remembering_espeak).split(BETWEEN_LINES)

    def _read(self, text: str, said: Sequence[Said], reader: Callable[[], Espeak] = espeak) -> str:
        """espeak reads a stand-in for each of `said`, so the words around it are stressed and linked as usual."""
        if not said:
            return self.from_espeak(reader().phonemes(text, self.tag))
        edges = [0, *(edge for each in said for edge in each[:2]), len(text)]
        between = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
        gaps = [GAP_WITH_VOWEL if _VOWEL_FIRST(each.phonemes) else GAP for each in said]
        around = reader().around_gaps(_interleaved(between, gaps), self.tag)
        phonemes = _interleaved(list(map(self.from_espeak, around)), [each.phonemes for each in said])
        return _LINKING_R.sub("ɹ", phonemes).replace(ipa.LINKING_R, "")


def shares(said: Said, sentence: Sentence) -> list[Said]:
    """Phonemes for several of the caller's words, divided among them: at its spaces if it has as many, or by length."""
    words = [word for word in sentence.words if word.start < said.end and said.start < word.end]
    parts = re.findall(r" *\S+", said.phonemes)
    if len(words) < 2:
        return [said]
    if len(parts) != len(words):
        places = [max(word.start - said.start, 0) * len(said.phonemes) // (said.end - said.start) for word in words]
        parts = [said.phonemes[start:end] for start, end in pairwise([*places, len(said.phonemes)])]
    pairs = zip(words, parts, strict=True)
    return [Said(max(word.start, said.start), min(word.end, said.end), part) for word, part in pairs]


def _merged(first: list[Said], second: list[Said]) -> list[Said]:
    """Where they overlap, the first wins."""
    return sorted(first + [new for new in second if all(new.end <= old.start or old.end <= new.start for old in first)])


def _interleaved(around: list[str], within: list[str]) -> str:
    return "".join(outer + inner for outer, inner in zip(around, [*within, ""], strict=True))


def _outline(word: str) -> str:
    """Without what espeak changes from one sentence to another."""
    word = word.translate(_DETAIL)
    return word.replace("ˈ", "") if _ONE_SYLLABLE(word) else word
