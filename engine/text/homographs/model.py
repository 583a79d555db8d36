"""A small network that guesses a word's part of speech, and weights for each sense on top of it.

scripts/homographs/train.py makes the weights.
"""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from .context import BEFORE, Context
from .senses import Sense

WEIGHTS = Path(__file__).with_name("model.safetensors")
Floats = NDArray[np.float32]


class Model:
    def __init__(self, path: Path) -> None:
        stored = load_file(path)
        self.vocabulary = _numbered(stored["words"])
        self._senses = _numbered(stored["senses"])
        # The tables with a row for each word stay in eight bits. The layers that read them allow for their scale.
        self._grammar, self._meaning = stored["grammar"], stored["meaning"]
        self._priors, self._cues, self._cue_weights = stored["priors"], stored["cues"], stored["cue_weights"]
        self._layers = [
            (stored[f"weight{layer}"].astype(np.float32), stored[f"bias{layer}"].astype(np.float32))
            for layer in range(3)
        ]
        self._sense_tags = stored["sense_tags"].astype(np.float32)
        self._sense_weights = stored["sense_weights"].astype(np.float32)

    def tag_odds(self, context: Context) -> Floats:
        """In the order of TAGS, and not normalised."""
        topic = _sum(self._grammar, context.topic) / len(context.topic)
        state = np.concatenate((self._grammar.take(context.window, 0).ravel(), topic))
        for weight, bias in self._layers[:-1]:
            state = np.maximum(weight @ state + bias, 0)
        weight, bias = self._layers[-1]
        odds: Floats = np.exp(weight @ state + bias + self._priors[context.window[BEFORE]], dtype=np.float32)
        return odds

    def meaning(self, context: Context) -> Floats:
        """What the words before and after are about, and what the sentence is."""
        neighbours = self._meaning.take(context.window[BEFORE - 1 : BEFORE + 2 : 2], 0)
        topic = _sum(self._meaning, context.topic) / len(context.topic) ** 0.5
        return np.concatenate((neighbours.ravel(), topic))

    def choose(self, context: Context, senses: list[Sense]) -> Sense:
        rows = np.array([self._senses[f"{sense.word} {sense.name}"] for sense in senses])
        cues = rows[:, None] + np.array(context.cues())
        places = self._cues.searchsorted(cues)  # the last cue is larger than any other
        scores = (
            np.log(self._sense_tags.take(rows, 0) @ self.tag_odds(context))
            + self._sense_weights.take(rows, 0) @ self.meaning(context)
            + (self._cue_weights.take(places) * (self._cues.take(places) == cues)).sum(1)
        )
        return senses[int(scores.argmax())]


def _sum(table: NDArray[np.int8], rows: list[int]) -> Floats:
    total: Floats = np.add.reduce(table.take(rows, 0).astype(np.float32))
    return total


def _numbered(lines: NDArray[np.uint8]) -> dict[str, int]:
    return {line: number for number, line in enumerate(lines.tobytes().decode().split("\n"))}


@cache
def model() -> Model:
    return Model(WEIGHTS)
