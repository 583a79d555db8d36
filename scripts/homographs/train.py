"""Trains the homograph model, and writes it into the package. Run tag.py first.

    python scripts/homographs/train.py WIKIPEDIA_HOMOGRAPH_DATA WORK

WIKIPEDIA_HOMOGRAPH_DATA holds `train.tsv` from google-research-datasets/WikipediaHomographData (Apache-2.0), labelled
by the annotators of Gorman, Mazovetskiy and Nikolaev, "Improving homograph disambiguation with machine learning",
LREC 2018. A tenth of it is held out, for score.py.
"""

import random
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from examples import Example, conversational, labelled_lines, tenth, wikipedia
from grammar import PENN, Tagged, Tagger, Words, read_tagged, roughen, stack, train_tagger
from safetensors.numpy import save_file
from torch import Tensor, nn

from evenvox.engine.text.homographs.context import BEFORE, TAGS, describe
from evenvox.engine.text.homographs.model import WEIGHTS
from evenvox.engine.text.homographs.senses import Sense, senses

EPOCHS, MEANING_WIDTH, COPIES = 6, 64, 3
PENALTIES = {"topic": 0.5, "common": 3.0, "prior": 0.5, "word": 0.3, "pair": 0.1, "meaning": 0.04, "tags": 0.5}
CUE_KINDS = ["topic", *["prior"] * 4, *["word"] * 4, *["pair"] * 5]
"""In the order of Context.cues."""
COMMON_WORDS = 100
HINT_WEIGHT, SMALLEST_WEIGHT = 2.2, 0.04


def first_guess(sense: Sense) -> list[float]:
    """The log of how much each part of speech speaks for a sense, before any example."""
    return [0.0 if tag == sense.tags[0] else -1.0 if tag in sense.tags else -5.0 for tag in TAGS]


def told_by_tags(corpus: list[Tagged], most: int = 40) -> list[Example]:
    """Homographs in the tagged text whose tag fits only one sense."""
    found = defaultdict(list)
    for words, tags in corpus:
        for at, word in enumerate(words):
            fitting = [sense for sense in senses().get(word.lower(), ()) if PENN.get(tags[at], "O") in sense.tags]
            if len(fitting) == 1 and PENN[tags[at]] in "NV":
                found[fitting[0]].append(Example(words, at, fitting[0]))
    return [example for own in found.values() for example in random.sample(own, min(len(own), most))]


def meanings(known: Words) -> Tensor:
    """Common words say little about a topic, so their vectors are shortened."""
    rarity = torch.arange(len(known.rows)) / (torch.arange(len(known.rows)) + 150)
    return nn.functional.normalize(known.vectors[:, :MEANING_WIDTH]) * rarity[:, None]


def hints(known: Words, number: dict[str, int]) -> dict[int, float]:
    """The weights that topic cues start from, and are pulled back to."""
    vectors = nn.functional.normalize(known.vectors)
    weights = defaultdict(float)
    for label, words in labelled_lines("topics.txt"):
        likeness = (vectors @ vectors[[known.rows[word] for word in words.split() if word in known.rows]].T).amax(1)
        # Common words are like everything, so they count only if they are listed.
        likeness[: 3 * COMMON_WORDS] *= likeness[: 3 * COMMON_WORDS] > 0.99
        # A word's first sense has no weights, so its hints count against the others.
        first, *others = (f"{sense.word} {sense.name}" for sense in senses()[label.split()[0]])
        for name, sign in [(other, -1) for other in others] if label == first else [(label, 1)]:
            for row in (likeness > 0.55).nonzero()[:, 0].tolist():
                weights[row << 14 | number[name]] += sign * HINT_WEIGHT * (likeness[row].item() - 0.5) * 2
    return weights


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
    has_weights = torch.tensor([senses()[sense.word][0].name != sense.name for sense in listed.values()])
    weighed = has_weights[row].nonzero()[:, 0]
    found = [
        np.array(contexts[at].cues()) + sense
        for at, sense in zip(owner[weighed].tolist(), row[weighed].tolist(), strict=True)
    ]
    hinted = hints(known, number)
    cues, cue_places = map(torch.tensor, np.unique(np.concatenate([*found, list(hinted)]), return_inverse=True))
    cue_places = cue_places[: -len(hinted)]
    cue_guess = torch.tensor([hinted.get(cue, 0.0) for cue in cues.tolist()])
    cue_owner = weighed.repeat_interleave(torch.tensor([len(own) for own in found]))
    kinds, is_common = cues >> 10 & 15, cues >> 14 < COMMON_WORDS
    cue_penalties = torch.tensor([PENALTIES[kind] for kind in CUE_KINDS])[kinds]
    cue_penalties[(kinds == 0) & is_common] = PENALTIES["common"]
    guess = torch.tensor([first_guess(sense) for sense in listed.values()])
    shapes = (guess.shape, (len(listed), meaning.shape[1]), len(cues))
    tag_weights, meaning_weights, cue_weights = weights = [torch.zeros(shape, requires_grad=True) for shape in shapes]
    tags, meaning = tags[owner], meaning[owner[weighed]]
    optimizer = torch.optim.LBFGS(weights, max_iter=80, history_size=10, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        scores = (tags + (guess + tag_weights).index_select(0, row)).logsumexp(1)
        scores = scores.index_add(0, weighed, (meaning_weights.index_select(0, row[weighed]) * meaning).sum(1))
        scores = scores.index_add(0, cue_owner, (cue_guess + cue_weights).index_select(0, cue_places))
        rivals = torch.full((len(examples), 3), -99.0).index_put((owner, place), scores)
        total = (rivals.logsumexp(1).sum() - scores[is_right == 1].sum()) / COPIES
        total += (cue_penalties * cue_weights**2).sum() + PENALTIES["meaning"] * (meaning_weights**2).sum()
        total += PENALTIES["tags"] * (tag_weights**2).sum()
        total.backward()
        return total

    optimizer.step(loss)
    cue_weights = cue_guess + cue_weights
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
    told = told_by_tags(list(read_tagged(work, {sentence for sentence, _ in public})))
    tagger = train_tagger(corpus, encyclopedic * 2 + everyday * 8, Words(work, corpus), EPOCHS)
    save_file(export(tagger) | train_senses(encyclopedic + everyday * 2 + told, tagger), WEIGHTS)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
