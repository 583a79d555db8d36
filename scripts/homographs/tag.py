"""Has spaCy tag the text that the homograph model learns grammar from. Run it before train.py.

    micromamba create -p ENV -c conda-forge spacy spacy-model-en_core_web_lg nltk_data
    ENV/bin/python scripts/homographs/tag.py NLTK_DATA WIKIPEDIA_HOMOGRAPH_DATA WORK

Writes WORK/tagged.jsonl (each sentence, and its tags by character offset) and WORK/vectors.npz (spaCy's word vectors).
"""

import csv
import json
import re
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import spacy

BOOKS = ["austen-persuasion", "bryant-stories", "burgess-busterbrown", "carroll-alice", "chesterton-brown"]
MOST_COMMON = 120_000


def split(text: str) -> Iterator[str]:
    for paragraph in re.split(r"\n\s*\n", text):
        yield from re.split(r"""(?<=[.?!]) (?=["A-Z])|(?<=[.?!]") (?=["A-Z])""", " ".join(paragraph.split()))


def sentences(corpora: Path, wikipedia: Path) -> Iterator[str]:
    with (wikipedia / "train.tsv").open(encoding="utf-8") as rows:
        yield from (row["sentence"] for row in csv.DictReader(rows, delimiter="\t"))
    for path in sorted(corpora.glob("wordnet/data.*")):
        for example in re.findall(r'"([^"\n]+)"', path.read_text()):
            is_sentence = path.suffix == ".verb" or example.count(" ") > 4
            yield example[0].upper() + example[1:].rstrip(".") + "." * example[-1].isalpha() if is_sentence else example
    for path in sorted(corpora.glob("masc_tagged/*/*.txt")):
        text = re.sub(r"_\S+", "", path.read_text(errors="ignore"))
        yield from split(re.sub(r"\s+(?=[.,;:?!)]|n't\b|'(?:s|m|d|re|ve|ll)\b)", "", text))
    for path in [*(corpora / f"gutenberg/{book}.txt" for book in BOOKS), *sorted(corpora.glob("state_union/199*"))]:
        yield from split(path.read_text(encoding="latin-1"))


def main(nltk_data: Path, wikipedia: Path, work: Path) -> None:
    nlp = spacy.load("en_core_web_lg", enable=["tok2vec", "tagger"])
    by_frequency = islice(nlp.vocab.vectors.key2row.items(), MOST_COMMON)
    words = {nlp.vocab.strings[key]: row for key, row in by_frequency}
    np.savez(work / "vectors.npz", words=list(words), vectors=nlp.vocab.vectors.data[list(words.values())])
    texts = dict.fromkeys(text for text in sentences(nltk_data / "corpora", wikipedia) if 4 < len(text) < 400)
    with (work / "tagged.jsonl").open("w") as out:
        for doc in nlp.pipe(texts, batch_size=128):
            print(json.dumps([doc.text, [(token.idx, token.tag_) for token in doc]]), file=out)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
