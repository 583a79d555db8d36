"""An English sentence in the phonemes that Kokoro learnt: misaki's dictionary, and espeak for the words it lacks."""

import re
from bisect import bisect_left
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import accumulate

from evenvox.engine.models.common import cache
from evenvox.engine.models.kokoro import dictionaries, weak_words
from evenvox.engine.models.kokoro.dictionaries import Dictionary
from evenvox.engine.models.kokoro.phonemes import AMERICAN, BRITISH, Language
from evenvox.engine.models.kokoro.words import LAST, Words
from evenvox.engine.text import Sentence, homographs
from evenvox.engine.text.homographs import Reading
from evenvox.engine.text.homographs.senses import senses
from evenvox.engine.text.phonemes import BETWEEN_LINES, Said, Transcript, names
from evenvox.engine.text.phonemes.alphabet import shares
from evenvox.engine.text.phonemes.ipa import LINKING_R, VOWELS

_LETTERS = r"[^\W_]+(?:[\u0300-\u036f\u0591-\u065f\u0900-\u0eff\u1000-\u109f\u1780-\u17d3\u200c\u200d]+[^\W_]*)*"
_TOKEN = re.compile(
    rf"""(?P<word>
            (?:(?:[A-Za-z]\.){{2,}} | (?:[A-HJ-Z]|Mrs?|Ms|Dr|St|vs)\.)(?=\ \w|,)
            | (?<![\w-])A(?=-) | [Tt]h'(?=\ ) | (?<!\w)'(?:em|cause|tis|twas)\b
            | (?:(?<![\w.-])-?\.?(?=\d))? {_LETTERS} (?:(?:['.-]|(?<=\d)[,:](?=\d)){_LETTERS})*)
        | (?P<mark>-{{2,}} | (?<!\S)-(?!\S) | [.,;:!?—…"“”()«»–。，、；：！？])
        | [^\s'\-_\[\]{{}}<>`|]""",
    re.VERBOSE,
)
_SINGLE_QUOTES = re.compile(r"(?<![^\s(])'(?!(?:em|[Tt]is|[Tt]was|til|cause|n)\b)(\w.*?)'(?!\w)")
_MARKS = dict(zip("«»–-。，、；：！？", "“”——.,,;:!?", strict=True))
_NOT_SOUNDS = ".,;:!?—…“”() "
_SYLLABLE = re.compile(f"[{VOWELS}]+")
_COARSE = str.maketrans("ᵻᵊɐɪʌɜT", "əəəəəət", "ˈˌː")
_REMEMBERED_SENSES = 1024


class English:
    def __init__(self, dictionary: Dictionary, language: Language) -> None:
        self._language, self._alphabet = language, language.alphabet
        self._words = Words(dictionary, is_british=language is BRITISH)
        self._sense = lru_cache(_REMEMBERED_SENSES)(self._spell_sense)

    def transcribe(self, sentence: Sentence, with_spans: bool) -> Transcript:
        said = self._said(sentence)
        phonemes = "".join([each.phonemes for each in said])
        phonemes = phonemes if phonemes.strip(_NOT_SOUNDS) else ""
        return Transcript(phonemes, _spans(said, phonemes, sentence) if with_spans else [])

    def __contains__(self, word: object) -> bool:
        """Whether the word's sound depends on its part of speech."""
        entry = self._words.entry(word)
        return entry is not None and len(entry) > 1 and LAST not in entry and word != "that"

    def _said(self, sentence: Sentence) -> list[Said]:
        """Each word and mark, with the space before it."""
        text = sentence.text.replace("’", "'").replace("‘", "'")
        text = _SINGLE_QUOTES.sub(r'"\1"', text) if "'" in text else text
        tokens = homographs.tokens(text)
        found = homographs.readings([token[0] for token in tokens], self)
        chosen = {tokens[at].start(): self._sense(tokens[at][0], reading) for at, reading in found.items()}

        places: list[tuple[int, int]] = []
        words: list[str] = []  # empty for the caller's own phonemes, which nothing changes
        sounds: list[str | None] = []
        offset = 0
        for start, end, given in [*self._alphabet.given(sentence), Said(len(text), len(text), "")]:
            for token in _TOKEN.finditer(text, offset, start):
                places.append(token.span())
                words.append(token[0])
                sounds.append(_mark(token) if token.lastgroup == "mark" else self._known(token, chosen))
            places.append((start, offset := end))
            words.append("")
            sounds.append(given.replace(LINKING_R, ""))

        unknown = [word for word, known in zip(words, sounds, strict=True) if known is None]
        guesses = iter(self._language.phonemes("\n".join(unknown)).split(BETWEEN_LINES) if unknown else ())
        spoken = [next(guesses).rstrip(".") if known is None else known for known in sounds]
        if "tsh" in text:  # as in "hotshot", where espeak's t and ʃ would be taken for one sound
            spoken = [own.replace("ʧ", "tʃ") if "tsh" in word else own for word, own in zip(words, spoken, strict=True)]
        weak_words.fit(text, places, words, spoken, self._words)
        return _spaced(text, places, spoken)

    def _known(self, token: re.Match[str], chosen: dict[int, str]) -> str | None:
        word, start = token[0].removesuffix("."), token.start()
        if start in chosen and "-" not in word and "." not in word:
            return chosen[start] or None
        if word[:1].isupper() and (name := self._alphabet.name(word)):
            return name.replace(LINKING_R, "")
        if entry := self._words.entry(word):
            return entry["DEFAULT"]
        if "." in word:
            return self._words.letters(word) if re.fullmatch(r"[A-Za-z](\.[A-Za-z])+", word) else None
        if names.is_hard_to_start(word):
            return self._language.from_espeak(names.eased(word, self._language.tag))
        return self._words.compound(word, {at - start: phonemes for at, phonemes in chosen.items()})

    def _spell_sense(self, word: str, reading: Reading) -> str:
        """As the dictionary does, unless what it has is more like another of the word's senses."""
        entry = self._words.entry(word) or {}
        if len(entry) == 1 and word.endswith("s") and word[:-1].lower() in self and reading.part != "DEFAULT":
            entry = self._words.inflected(word) or {}
        listed = entry.get(reading.part) or entry.get("DEFAULT", "")
        if not reading.american:
            return listed
        own, *others = (
            self._language.from_espeak(each.british if self._language is BRITISH else each.american)
            for each in (reading, *(sense.reading for sense in senses().get(word.lower(), ())))
        )
        if len(others) < 2:  # as in "resume's", which the dictionary makes from the verb
            return listed if listed and (len(entry) > 1 or reading.part == "DEFAULT") else own
        is_right = listed and all(_likeness(listed, own) >= _likeness(listed, other) for other in others)
        return listed if is_right else own


def open_dictionaries() -> dict[str, English]:
    """By language. None if `dictionaries.prepare` has never succeeded."""
    if not cache.is_whole(path := dictionaries.location()):
        return {}
    return {language.tag: English(Dictionary(path, language.tag), language) for language in (AMERICAN, BRITISH)}


def _likeness(first: str, second: str) -> tuple[bool, float]:
    """Whether the same syllable is stressed, and then how many sounds are shared."""
    before_stress = {len(_SYLLABLE.findall(each.rpartition("ˈ")[0])) for each in (first, second)}
    return len(before_stress) == 1, SequenceMatcher(None, first.translate(_COARSE), second.translate(_COARSE)).ratio()


def _mark(token: re.Match[str]) -> str:
    mark = token[0][0]
    if mark != '"':
        return _MARKS.get(mark, mark)
    before, after = token.string[: token.start()][-1:], token.string[token.end() :][:1]
    return "“" if not before.strip(" (") or (before in "—-:" and after.isalnum()) else "”"


def _spaced(text: str, places: list[tuple[int, int]], spoken: list[str]) -> list[Said]:
    said: list[Said] = []
    last_end, was_word = 0, False
    for (start, end), phonemes in zip(places, spoken, strict=True):
        if phonemes:
            is_word = phonemes not in _NOT_SOUNDS
            is_apart = said and ((is_word and was_word) or " " in text[last_end:start])
            said.append(Said(start, end, f" {phonemes}" if is_apart else phonemes))
            last_end, was_word = end, is_word
    return said


def _spans(said: list[Said], phonemes: str, sentence: Sentence) -> list[tuple[int, int]]:
    starts, divided = [word.start for word in sentence.words], []
    for each in said:
        is_shared = bisect_left(starts, each.start + 1) < bisect_left(starts, each.end)
        divided += shares(each, sentence) if is_shared else [each]
    starts = [each.start for each in divided]
    offsets = list(accumulate((len(each.phonemes) for each in divided), initial=0))
    spans = []
    for word in sentence.words:
        start, end = (min(offsets[bisect_left(starts, edge)], len(phonemes)) for edge in (word.start, word.end))
        start = end - len(phonemes[start:end].lstrip(_NOT_SOUNDS))
        spans.append((start, start + len(phonemes[start:end].rstrip(_NOT_SOUNDS))))
    return spans
