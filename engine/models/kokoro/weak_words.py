"""The small English words whose sound depends on their neighbours: the, to, a, that, and strong forms."""

from evenvox.engine.models.kokoro.words import LAST, Words
from evenvox.engine.text.phonemes.ipa import VOWELS
from evenvox.engine.text.rewriting import word_set

_PAUSES = ".,;:!?—…"
_PREPOSITIONS = word_set("""
    about after at before by for from in into like of on than through to under upon with without over around during
""")
_SUBJECTS = word_set("""
    i you he she it we they there the a an this these those his her my our your their its some all no any if when
    i'm i've i'd i'll you're you've you'll he's she's it's we're we've they're there's everyone someone nobody
""")
_VERBS = word_set("""
    is was isn't wasn't would will can could should might may must has had does did doesn't didn't sounds seems means
    looks makes are were have
""")
_BEFORE_OBJECT = word_set("""
    do does did doing done is was isn't wasn't can could would will should get got take put try use make all and but
    not what's who's where's how's love want need
""")
_DEMONSTRATED = word_set("one way day night time moment year morning evening case kind sort much point part thing")


def fit(text: str, places: list[tuple[int, int]], words: list[str], spoken: list[str], dictionary: Words) -> None:
    """Changes `spoken`, which has each word's usual phonemes."""
    next_sound = ""  # none before a pause
    for index in reversed(range(len(words))):
        word = words[index]
        if 0 < len(word) <= 6 and word[0].isalpha():
            before, after = words[index - 1] if index else "", words[index + 1]
            is_hyphenated = text.startswith("-", places[index][1])
            spoken[index] = _weak_form(word, before, "" if is_hyphenated else after, next_sound) or spoken[index]
            if word.lower() == "that's" or (
                word.lower() == "that" and _points(before.lower(), after.lower(), next_sound)
            ):
                spoken[index] = dictionary.stressed(word)
        if not next_sound and word and (entry := dictionary.entry(word)) and LAST in entry:
            spoken[index] = entry[LAST]
        if sounds := spoken[index].lstrip("ˈˌ“”()"):
            next_sound = "" if sounds[0] in _PAUSES else sounds[0]


def _weak_form(word: str, before: str, after: str, next_sound: str) -> str | None:
    is_before_vowel = next_sound not in ("", "ɐ") and next_sound in VOWELS
    match word:
        case "the" | "The" | "THE" | "th'" | "Th'":
            return "ði" if is_before_vowel else "ðə"
        case "to" | "To" | "TO" if next_sound:
            return "tʊ" if is_before_vowel else "tə"
        case "a":
            return "ɐ" if next_sound else "ˈA"
        case "A":
            is_in_title = before[:1].isupper() and after[:1].isupper() and len(before) > 1 and len(after) > 1
            is_first = not before[-1:].isalnum() and before != "," and after != "" and after not in _VERBS
            return "ɐ" if next_sound and (is_first or is_in_title) else "ˈA"
        case "an" | "An" | "AN":
            return "ɐn"
        case "am" if next_sound:
            return "ɐm"
        case "I":
            return "ˈI" if _is_letter(before) or _is_letter(after) else "ˌI"
        case "in" | "In" | "IN":
            return "ɪn" if next_sound else "ˈɪn"
    return None


def _is_letter(word: str) -> bool:
    return word[:1].isupper() and word[1:2] in ("", "-") and word != "I"


def _points(before: str, after: str, next_sound: str) -> bool:
    """Whether "that" is a demonstrative, and so stressed, rather than a conjunction or a relative pronoun."""
    if not before[-1:].isalpha() and before != ",":
        return True
    if not next_sound or after in _DEMONSTRATED:
        return True
    return after not in _SUBJECTS and (before in _PREPOSITIONS or before in _BEFORE_OBJECT or before == ",")
