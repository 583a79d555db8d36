"""Prints how often the packaged model is right on sentences that it was not trained on, and its mistakes.

python scripts/homographs/score.py [WIKIPEDIA_HOMOGRAPH_DATA]
"""

import sys
from collections.abc import Iterable
from pathlib import Path

from examples import Example, conversational, tenth, wikipedia

from evenvox.engine.text.homographs import readings
from evenvox.engine.text.homographs.senses import senses


def score(title: str, examples: Iterable[Example]) -> str:
    marks = []
    for words, at, sense in examples:
        chosen = readings(words)[at]
        marks.append(any(own.name == sense.name and own.reading == chosen for own in senses()[words[at].lower()]))
        if not marks[-1]:
            print(f"{sense.word} {sense.name}:", *words[max(at - 9, 0) : at], f"[{words[at]}]", *words[at + 1 : at + 7])
    return f"{title}: {sum(marks)} of {len(marks)}, {sum(marks) / len(marks):.1%}"


if __name__ == "__main__":
    figures = [score(name, conversational(name)) for name in ("tuning.txt", "unseen.txt")]
    for data in sys.argv[1:]:
        held_out = (example for sentence, example in wikipedia(Path(data)) if tenth(sentence) == 0)
        figures.append(score("Wikipedia's held-out tenth", held_out))
    print(*figures, sep="\n")
