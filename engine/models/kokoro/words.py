"""One English word in Kokoro's phonemes, from the dictionary: with its ending, its capitals, or as a compound."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from functools import lru_cache

from evenvox.engine.models.kokoro.dictionaries import GUESSED, Dictionary, Entry
from evenvox.engine.text.english.acronyms import is_pronounceable
from evenvox.engine.text.phonemes.ipa import VOWELS, with_s
from evenvox.engine.text.rewriting import word_set

LAST = "None"
"""The dictionary's key for a word's strong form, which it has before a pause."""

_REMEMBERED_WORDS = 4096
_MOST_PARTS_OF_AN_ENTRY = 5
_FIRST_VOWEL = re.compile(f"(?=[{VOWELS.replace('ᵊ', '').replace('ɐ', '')}])")
_FLAPPED = re.compile("(?<=[AIOWYiuæɑəɛɪɹʊʌ])t$")
_PART = re.compile(r"[A-Z]+(?![a-z])(?:'s\b)?|[A-Z]?[a-z]+(?:'[a-z]+)*|[^-']")
_PREFIXES = word_set("anti co de multi non pre re semi un")
_WITHIN_COMPOUNDS = {"a": "ɐ", "the": "ðə", "to": "tə"}
# In capitals these are more often stressed words than initials.
_SHOUTED = word_set("ACT ADD AH AS BE HE HI HM HMM IN IS IT ME MM OH OR WHO")


class Words:
    def __init__(self, dictionary: Dictionary, is_british: bool) -> None:
        self._dictionary, self._is_british = dictionary, is_british
        self._vowel = "ɪ" if is_british else "ᵻ"
        self.entry = lru_cache(_REMEMBERED_WORDS)(self._entry)

    def compound(self, word: str, chosen: Mapping[int, str]) -> str | None:
        """Joined by hyphens or capitals. The lighter half of its parts lose their main stress.

        `chosen` has the phonemes of homographs, by where they start.
        """
        if not word.isascii():
            return None
        spans = [part.span() for part in _PART.finditer(word)]
        parts: list[str] = []
        while spans:
            for first in range(max(len(spans) - _MOST_PARTS_OF_AN_ENTRY, 0), len(spans)):
                text = word[spans[first][0] : spans[-1][1]]
                is_prefix = text.lower() in _PREFIXES and word.startswith("-", spans[-1][1])
                if entry := (is_prefix and self.entry(f"{text}-")) or self.entry(text):
                    sense = chosen.get(spans[first][0]) if text.isalpha() else None
                    parts.insert(0, sense or _WITHIN_COMPOUNDS.get(text) or entry["DEFAULT"])
                    del spans[first:]
                    break
            else:
                return None
        weights = sorted(("ˈ" in part, _weight(part), index) for index, part in enumerate(parts))
        if len(parts) == 2 and len(text) == 1:
            parts[1] = _weakened(parts[1])
        elif sum(is_stressed for is_stressed, _, _ in weights) > (len(parts) + 1) // 2:
            for _, _, index in weights[: len(parts) // 2]:
                parts[index] = _weakened(parts[index])
        return "".join(parts)

    def stressed(self, word: str) -> str:
        entry = self.entry(word.lower())
        return _stressed(entry["DEFAULT"], "ˈ") if entry else ""

    def letters(self, word: str) -> str:
        """The last has the stress."""
        names = [self._dictionary.exact(letter) for letter in word.upper() if letter.isalpha()]
        head, mark, tail = "".join(name["DEFAULT"] for name in names if name).replace("ˈ", "ˌ").rpartition("ˌ")
        return head + "ˈ" * len(mark) + tail

    def _entry(self, word: str) -> Entry | None:
        """A capital gives a weak word some stress, and a word in capitals has it in full."""
        plain = word if word.isascii() else unicodedata.normalize("NFKD", word).encode("ascii", "ignore").decode()
        if len(plain) != len(word) or not (entry := self._listed(plain) or self.inflected(plain)):
            return None
        if plain != word and (GUESSED in entry or len(entry) > 1 or not self._keeps_its_accent(word, entry)):
            return None
        mark = "" if word.islower() else "ˈ" if word.isupper() else "ˌ"
        return {part: _stressed(phonemes, mark) for part, phonemes in entry.items() if part != GUESSED}

    def _keeps_its_accent(self, word: str, entry: Entry) -> bool:
        """Café is cafe, but résumé is not resume, nor rosé rose."""
        return not word.endswith("é") or entry["DEFAULT"].endswith(("A", "i"))

    def _listed(self, word: str) -> Entry | None:
        if len(word) == 1:
            return {"DEFAULT": self.letters(word)} if word.isalpha() else None
        if not word.isupper():
            return self._dictionary.get(word)
        if entry := self._dictionary.exact(word):
            return {
                "DEFAULT": entry.get("DEFAULT" if word in _SHOUTED else "NOUN", entry["DEFAULT"]) or self.letters(word)
            }
        entry = self._dictionary.get(word.lower()) or (self.inflected(word.lower()) if len(word) > 3 else None)
        if entry and (len(word) > 3 or GUESSED not in entry):
            return entry
        is_spelled = word.isalpha() and (len(word) <= 3 or not is_pronounceable(word))
        return {"DEFAULT": self.letters(word)} if is_spelled else None

    def inflected(self, word: str) -> Entry | None:
        for stem, ending in _stems(word):
            if entry := self._listed(stem) or (self.inflected(stem) if word.endswith("'s") else None):
                if ending in ("ed", "ing"):
                    entry = {"DEFAULT": entry.get("VERB", entry["DEFAULT"])}
                if ending == "ing" and self._is_british and entry["DEFAULT"].endswith(("ə", "ː")):
                    return None  # an r may come back
                kept = {part: phonemes for part, phonemes in entry.items() if phonemes and part != LAST}
                return {part: self._with_ending(phonemes, ending) for part, phonemes in kept.items()}
        return None

    def _with_ending(self, stem: str, ending: str) -> str:
        if ending == "s":
            return with_s(stem, self._vowel)
        flapped = stem if self._is_british else _FLAPPED.sub("T", stem)
        if ending == "ing":
            return _stressed(flapped, "ˌ") + "ɪŋ"
        if stem[-1] in "td":
            return f"{flapped}{self._vowel}d"
        return stem + ("t" if stem[-1] in "pkfθsʃʧ" else "d")


def _stems(word: str) -> Iterator[tuple[str, str]]:
    """What the word may be made of, the likeliest first."""
    if word.endswith("'s"):
        yield word[:-2], "s"
    elif word.endswith("'d"):
        yield word[:-2], "ed"
    elif word.endswith("s") and not word.endswith("ss") and len(word) > 2:
        yield word[:-1], "s"
        if word.endswith("es") and len(word) > 4:
            yield (word[:-3] + "y" if word.endswith("ies") else word[:-2]), "s"
    elif word.endswith("ed") and len(word) > 3:
        yield word[:-1], "ed"
        if len(word) > 4 and not word.endswith("eed"):
            yield word[:-2], "ed"
    elif word.endswith("ing") and len(word) > 4:
        if len(word) > 5:
            yield word[:-3], "ing"
        yield word[:-3] + "e", "ing"
        if len(word) > 5 and (word[-4] == word[-5] or word.endswith("cking")):
            yield word[:-4], "ing"


def _stressed(phonemes: str, mark: str) -> str:
    """At least as strongly as `mark`."""
    if not mark or "ˈ" in phonemes:
        return phonemes
    return phonemes.replace("ˌ", mark) if "ˌ" in phonemes else _FIRST_VOWEL.sub(mark, phonemes, count=1)


def _weakened(phonemes: str) -> str:
    return phonemes.replace("ˌ", "").replace("ˈ", "ˌ") if "ˈ" in phonemes else phonemes


def _weight(phonemes: str) -> int:
    return len(phonemes) + sum(map(phonemes.count, "AIOQWYʤʧ"))
