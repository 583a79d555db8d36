"""Trains the homograph model, and writes it into the package. Run tag.py first.

    python scripts/homographs/train.py WIKIPEDIA_HOMOGRAPH_DATA WORK

WIKIPEDIA_HOMOGRAPH_DATA holds `train.tsv` from google-research-datasets/WikipediaHomographData (Apache-2.0), labelled
by the annotators of Gorman, Mazovetskiy and Nikolaev, "Improving homograph disambiguation with machine learning",
LREC 2018. A tenth of it is held out, for score.py.
"""

import random
import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from examples import Example, conversational, tenth, wikipedia
from grammar import Tagger, Words, read_tagged, roughen, stack, train_tagger
from safetensors.numpy import save_file
from torch import Tensor, nn

from evenvox.engine.text.homographs.context import BEFORE, TAGS, describe
from evenvox.engine.text.homographs.model import WEIGHTS
from evenvox.engine.text.homographs.senses import Sense, senses

EPOCHS, MEANING_WIDTH, COPIES = 6, 64, 3
PENALTIES = {"near": 0.25, "topic": 1.0, "meaning": 0.15, "tags": 0.5}
SMALLEST_WEIGHT = 0.02


def first_guess(sense: Sense) -> list[float]:
    """The log of how much each part of speech speaks for a sense, before any example."""
    return [0.0 if tag == sense.tags[0] else -1.0 if tag in sense.tags else -5.0 for tag in TAGS]


def meanings(known: Words) -> Tensor:
    """Common words say little about a topic, so their vectors are shortened."""
    rarity = torch.arange(len(known.rows)) / (torch.arange(len(known.rows)) + 150)
    return nn.functional.normalize(known.vectors[:, :MEANING_WIDTH]) * rarity[:, None]


def train_senses(examples: list[Example], tagger: Tagger) -> dict[str, np.ndarray]:
    """Fits Model.choose. The tagger has seen these examples, so its dropout stays on, lest it be trusted too much."""
    listed = {f"{sense.word} {sense.name}": sense for own in senses().values() for sense in own}
    number = {name: row for row, name in enumerate(listed)}
    known = tagger.known
    examples = [example for example in examples if len(senses()[example.words[example.at].lower()]) > 1] * COPIES
    contexts = [describe(roughen(words, at), at, known.rows) for words, at, _ in examples]
    windows, topics = stack(contexts)
    with torch.no_grad():
        tags = torch.cat([tagger.train()(*part) for part in zip(windows.split(2048), topics.split(2048), strict=True)])
    table, present = meanings(known), topics >= 0
    topic = nn.functional.embedding_bag(topics.clamp(min=0), table, mode="sum") / present.sum(1, keepdim=True).sqrt()
    meaning = torch.cat((table[windows[:, BEFORE - 1]], table[windows[:, BEFORE + 1]], topic), 1)

    # A candidate is one sense of one example. A word's first sense has no weights: the others are scored against it.
    candidates = [
        (at, place, number[f"{sense.word} {sense.name}"], sense.name == example.sense.name)
        for at, example in enumerate(examples)
        for place, sense in enumerate(senses()[example.words[example.at].lower()])
    ]
    owner, place, row, is_right = torch.tensor(candidates).T
    weighed = torch.tensor([senses()[sense.word][0].name != sense.name for sense in listed.values()])[row].nonzero()[
        :, 0
    ]
    found = [
        np.array(contexts[at].cues()) + sense
        for at, sense in zip(owner[weighed].tolist(), row[weighed].tolist(), strict=True)
    ]
    cues, cue_places = map(torch.tensor, np.unique(np.concatenate(found), return_inverse=True))
    cue_owner = weighed.repeat_interleave(torch.tensor([len(own) for own in found]))
    cue_penalties = torch.where(cues >> 10 & 15 == 0, PENALTIES["topic"], PENALTIES["near"])
    guess = torch.tensor([first_guess(sense) for sense in listed.values()])
    shapes = (guess.shape, (len(listed), meaning.shape[1]), len(cues))
    tag_weights, meaning_weights, cue_weights = weights = [torch.zeros(shape, requires_grad=True) for shape in shapes]
    tags, meaning = tags[owner], meaning[owner[weighed]]
    optimizer = torch.optim.LBFGS(weights, max_iter=80, history_size=10, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        scores = (tags + (guess + tag_weights).index_select(0, row)).logsumexp(1)
        scores = scores.index_add(0, weighed, (meaning_weights.index_select(0, row[weighed]) * meaning).sum(1))
        scores = scores.index_add(0, cue_owner, cue_weights.index_select(0, cue_places))
        rivals = torch.full((len(examples), 3), -99.0).index_put((owner, place), scores)
        total = (rivals.logsumexp(1).sum() - scores[is_right == 1].sum()) / COPIES
        total += (cue_penalties * cue_weights**2).sum() + PENALTIES["meaning"] * (meaning_weights**2).sum()
        total += PENALTIES["tags"] * (tag_weights**2).sum()
        total.backward()
        return total

    optimizer.step(loss)
    kept = cue_weights.abs() > SMALLEST_WEIGHT
    return {
        "senses": lines(listed),
        "meaning": eight_bits(table),
        "sense_tags": (guess + tag_weights).exp().detach().numpy(),
        "sense_weights": (meaning_weights / 127).detach().half().numpy(),
        "cues": np.append(cues[kept].numpy(), 1 << 62),
        "cue_weights": np.append(cue_weights[kept].detach().numpy(), np.float32(0)),
    }


def lines(names: Iterable[str]) -> np.ndarray:
    return np.frombuffer("\n".join(names).encode(), np.uint8)


def eight_bits(table: Tensor) -> np.ndarray:
    return (table * 127).round().to(torch.int8).numpy()


@torch.no_grad()
def export(tagger: Tagger) -> dict[str, np.ndarray]:
    known = tagger.known
    stored = {"words": lines(known.rows), "priors": known.priors.half().numpy()}
    stored["grammar"] = eight_bits(tagger.embed(torch.arange(len(known.rows))))
    for number, layer in enumerate(tagger.layers):
        stored[f"weight{number}"] = (layer.weight / (1 if number else 127)).half().numpy()
        stored[f"bias{number}"] = layer.bias.half().numpy()
    return stored


def main(data: Path, work: Path) -> None:
    random.seed(0)
    torch.manual_seed(0)
    torch.set_num_threads(1)
    public = list(wikipedia(data))
    held_out = {sentence for sentence, _ in public if tenth(sentence) == 0}
    encyclopedic = [example for sentence, example in public if sentence not in held_out]
    everyday = list(conversational("training.txt"))
    corpus = list(read_tagged(work, held_out))
    tagger = train_tagger(corpus, encyclopedic * 2 + everyday * 8, Words(work, corpus), EPOCHS)
    save_file(export(tagger) | train_senses(encyclopedic + everyday * 2, tagger), WEIGHTS)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
