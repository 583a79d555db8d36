"""The table of homographs: which senses each word has, and how each is said."""

from functools import cache
from importlib.resources import files
from typing import NamedTuple


class Reading(NamedTuple):
    part: str
    """Its key in misaki's dictionaries. Where they know only one sense of the word, that one is "DEFAULT"."""
    american: str
    """In espeak's alphabet. Empty if only `part` is known."""
    british: str


class Sense(NamedTuple):
    word: str
    """Without its -s, so that both forms share what is learnt."""
    name: str
    tags: str
    reading: Reading


@cache
def senses() -> dict[str, list[Sense]]:
    """By word in lower case."""
    listed: dict[str, list[Sense]] = {}
    for line in files(__package__).joinpath("senses.txt").read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            word, name, tags, *reading = line.split()
            listed.setdefault(word, []).append(Sense(word, name, tags, Reading(*reading)))
    inflected = {}
    for word, own in listed.items():
        if not word.endswith(("es", "ds", "ts", "hs", "us")):
            inflected[_spell_with_s(word)] = [_with_s(sense) for sense in own if sense.tags[0] in "NV"]
        owners = [_with_s(sense) for sense in own if "P" in sense.tags or sense.tags[0] == "N"]
        inflected[f"{word}'s"] = inflected[f"{word}’s"] = owners
    return {word: found for word, found in inflected.items() if found} | listed


def _spell_with_s(word: str) -> str:
    if word.endswith("y") and word[-2] not in "aeou":
        return word[:-1] + "ies"
    return word + ("es" if word.endswith(("s", "sh")) else "s")


def _with_s(sense: Sense) -> Sense:
    part, american, british = sense.reading
    if american[-1] in "szʃʒ":
        return sense._replace(reading=Reading(part, american + "ᵻz", british + "ɪz"))
    ending = "s" if american[-1] in "ptkfθ" else "z"
    return sense._replace(reading=Reading(part, american + ending, british + ending))
