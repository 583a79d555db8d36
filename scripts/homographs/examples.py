"""Labelled sentences, as the model meets them: written out in words, and cut into tokens."""

import csv
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from evenvox.engine.text.english import verbalize
from evenvox.engine.text.homographs import tokens
from evenvox.engine.text.homographs.senses import Sense, senses

# Wikipedia's labels that our sense's name or part of speech does not give away.
NAMES = {
    "aged_adj": "elderly", "august_adj": "grand", "august_nam": "name", "axes_nou-vrb": "axe", "bass_corp": "fish",
    "bologna_geo": "city", "bow_nou-ship": "bend", "celtic_adj-nou-sports": "team", "content_adj-nou-vrb": "adjective",
    "blessed_adj": "adjective", "invalid_nou": "noun", "jesus_es": "spanish", "job_bible": "name", "lead_nou": "metal",
    "learned_adj": "adjective", "mate_nou": "tea", "minute_adj": "adjective", "mobile_geo": "city",
    "mobile_nou-art": "sculpture", "nestle_nam": "name", "pasty_adj": "adjective", "polish_geo": "nation",
    "ravel_nam": "name", "reading_geo": "town", "read_past": "past", "rodeo_geo": "street", "row_2": "quarrel",
    "sake_jp": "drink", "sow_nou": "pig", "tear_nou": "drop", "upset_nou": "noun", "wind_vrb": "turn",
    "winds_vrb": "turn", "wound_vrb": "turned", "affect": "verb", "compress": "verb", "isolate": "verb",
    "transform": "verb",
}  # fmt: skip


class Example(NamedTuple):
    words: list[str]
    at: int
    sense: Sense


def split(text: str) -> list[str]:
    return [token[0] for token in tokens(text)]


def spoken(text: str) -> list[str]:
    return split(verbalize(text, day_first=False))


def tenth(sentence: str) -> int:
    """Tenth 0 of Wikipedia's sentences is for the reported figure, and tenth 1 for trying changes."""
    return zlib.crc32(sentence.encode()) % 10


def wikipedia(folder: Path) -> Iterator[tuple[str, Example]]:
    with (folder / "train.tsv").open(encoding="utf-8") as rows:
        for row in csv.DictReader(rows, delimiter="\t"):
            homograph, label, sentence = row["homograph"], row["wordid"], row["sentence"]
            forms = (homograph, f"{homograph}'s", f"{homograph}’s")
            before = split(sentence.encode()[: int(row["start"])].decode(errors="ignore"))
            earlier = sum(word.lower() in forms for word in before)
            words = spoken(sentence)
            places = [at for at, word in enumerate(words) if word.lower() in forms]
            if len(places) <= earlier:
                print(f"Skipped, since '{homograph}' is not a word of it: {sentence}")
                continue
            choices = {sense.name: sense for sense in senses()[homograph]}
            name = NAMES.get(label, "verb" if label.endswith("vrb") and "verb" in choices else next(iter(choices)))
            yield sentence, Example(words, places[earlier], choices[name])


def labelled_lines(name: str) -> list[list[str]]:
    lines = Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()
    return [line.split(": ", 1) for line in lines if not line.startswith("#")]


def conversational(name: str) -> Iterator[Example]:
    for label, sentences in labelled_lines(name):
        for words in map(spoken, sentences.split(" | ")):
            found = [
                Example(words, at, sense)
                for at, word in enumerate(words)
                for sense in senses().get(word.lower(), ())
                if f"{sense.word} {sense.name}" == label
            ]
            if not found:
                raise ValueError(f"{name}: no '{label}' in {' '.join(words)}")
            yield from found
