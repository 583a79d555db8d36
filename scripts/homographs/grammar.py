"""Teaches a network to guess a word's part of speech from its neighbours, as spaCy tagged it."""

import json
import random
from collections import Counter
from collections.abc import Container, Iterator
from pathlib import Path

import numpy as np
import torch
from examples import Example
from torch import Tensor, nn

from evenvox.engine.text.homographs import tokens
from evenvox.engine.text.homographs.context import (
    AFTER,
    BEFORE,
    PLACEHOLDERS,
    REACH,
    TAGS,
    Context,
    describe,
    placeholder,
    plain,
)
from evenvox.engine.text.homographs.senses import senses

WORDS, WORDS_WITH_OWN_ROWS, WIDTH = 20_000, 1500, 48
PENN = {"NN": "N", "NNS": "N", "NNP": "P", "NNPS": "P", "JJ": "J", "JJR": "J", "JJS": "J", "RB": "R", "RBR": "R"}
PENN |= {"VB": "V", "VBP": "V", "VBZ": "V", "VBD": "D", "VBN": "B", "VBG": "G"}
Tagged = tuple[list[str], list[str]]


def read_tagged(work: Path, held_out: Container[str]) -> Iterator[Tagged]:
    for text, tags in map(json.loads, (work / "tagged.jsonl").read_text().splitlines()):
        if text not in held_out:
            by_offset, found = dict(tags), tokens(text)
            yield [token[0] for token in found], [by_offset.get(token.start(), "") for token in found]


class Words:
    """The vocabulary, with each word's vector and how often it has each tag."""

    def __init__(self, work: Path, corpus: list[Tagged]) -> None:
        stored = np.load(work / "vectors.npz")
        ranks = {word: rank for rank, word in enumerate(stored["words"].tolist())}
        counts = Counter(plain(word) for words, _ in corpus for word in words)
        worth = Counter({word: count for word, count in counts.items() if word in ranks or count > 20})
        worth.update(
            {word: 150_000 / (rank + 500) for word, rank in ranks.items() if word.isalpha() and word.islower()}
        )
        worth.update({word: 10 for word in senses() if word.isalpha() and word in ranks})
        known = [word for word, _ in worth.most_common(WORDS) if placeholder(word) != "<number>"]
        self.rows = {word: row for row, word in enumerate(PLACEHOLDERS + known)}

        vectors = torch.tensor(stored["vectors"][[ranks.get(word, 0) for word in self.rows]])
        vectors = nn.functional.normalize(vectors - vectors.mean(0))
        vectors *= torch.tensor([word in ranks for word in self.rows])[:, None]
        self.vectors = vectors @ torch.linalg.eigh(vectors.T @ vectors).eigenvectors.flip(1)[:, :160]

        penn = sorted({tag for _, tags in corpus for tag in tags})
        fine = np.zeros((len(self.rows), len(penn)), np.float32)
        for (word, tag), count in Counter(pair for sentence in corpus for pair in zip(*sentence, strict=True)).items():
            fine[self.rows.get(plain(word)) or self.rows[placeholder(word)], penn.index(tag)] += count
        self.fine = torch.tensor(fine / (fine.sum(1, keepdims=True) + 1)).sqrt()
        coarse = (
            torch.tensor(fine) @ torch.tensor([[PENN.get(tag, "O") == ours for ours in TAGS] for tag in penn]).float()
        )
        self.shares = (coarse + 0.2) / (coarse + 0.2).sum(1, keepdim=True)
        self.priors = (self.shares + 0.003).log()


def roughen(words: list[str], at: int) -> list[str]:
    """Now and then as chat is typed, or as the first clause of a stream arrives."""
    if random.random() < 0.3 and "," in words[at:]:
        words = words[: words.index(",", at) + 1]
    if random.random() < 0.2 and words[-1] in ".?!":
        words = words[:-1]
    return [word.lower() for word in words] if random.random() < 0.08 else words


def cut_short(words: list[str], tags: list[str]) -> Iterator[Tagged]:
    """Commands and captions, which prose lacks: "open the door" from after "to", and "red light" from after "a"."""
    for start in range(1, len(words)):
        is_command = tags[start] == "VB" and tags[start - 1] in ("TO", "MD") and random.random() < 0.5
        is_caption = tags[start] in ("NN", "NNS", "JJ") and tags[start - 1] == "DT" and random.random() < 0.08
        if is_command or is_caption:
            end = next((at for at in range(start, len(words)) if words[at] in ",.;:?!"), len(words))
            keeps_articles = random.random() < 0.8
            kept = [at for at in range(start, end) if keeps_articles or words[at] not in ("a", "the")]
            if 0 < len(kept) < 12:
                yield [*(words[at] for at in kept), "."], [*(tags[at] for at in kept), "."]


def lessons(corpus: list[Tagged], labelled: list[Example], known: Words) -> Iterator[tuple[Context, str]]:
    """Contexts with the tags that are right in them. Words that leave little doubt are mostly passed over."""
    doubt = (1 - known.shares.max(1).values).tolist()
    is_content = (known.shares[:, -1] < 0.3).tolist()
    for sentence in corpus:
        short = [(words[:8], tags[:2]) for words, tags in cut_short(*sentence)]
        for words, tags in [sentence, *short]:
            for at, tag in enumerate(tags):
                row = known.rows.get(plain(words[at])) or known.rows[placeholder(words[at])]
                is_opening = at == 0 and tags is not sentence[1]
                if is_content[row] and (is_opening or random.random() < 0.1 + 3 * doubt[row]):
                    yield describe(roughen(words, at), at, known.rows), PENN.get(tag, "O")
    for words, at, sense in labelled:
        yield describe(roughen(words, at), at, known.rows), sense.tags


def stack(contexts: list[Context]) -> tuple[Tensor, Tensor]:
    """The windows, and the topics padded with -1."""
    topics = np.full((len(contexts), 2 * REACH), -1, np.int32)
    for row, context in zip(topics, contexts, strict=True):
        row[: len(context.topic)] = context.topic
    return torch.tensor(np.array([context.window for context in contexts], np.int32)), torch.tensor(topics)


class Tagger(nn.Module):
    """Model.tag_odds, with each word's row still a function of its vector and tags, so that rare words learn too."""

    def __init__(self, known: Words) -> None:
        super().__init__()
        self.known = known
        self.facts = torch.cat((known.vectors * 3, known.fine * 2), 1)
        self.project = nn.Linear(self.facts.shape[1], WIDTH)
        self.own = nn.Parameter(torch.randn(WORDS_WITH_OWN_ROWS + 1, WIDTH) * 0.05)
        sizes = [(BEFORE + AFTER + 4) * WIDTH, 192, 96, len(TAGS)]
        self.layers = nn.ModuleList(map(nn.Linear, sizes, sizes[1:]))

    def embed(self, rows: Tensor) -> Tensor:
        return (self.project(self.facts[rows]) + self.own.index_select(0, rows.clamp(max=WORDS_WITH_OWN_ROWS))).tanh()

    def forward(self, windows: Tensor, topics: Tensor) -> Tensor:
        priors = self.known.priors[windows[:, BEFORE]]
        if self.training:
            hidden = torch.rand(windows.shape) < torch.tensor([0.04] * BEFORE + [0.3] + [0.04] * AFTER + [0, 0])
            windows = windows.masked_fill(hidden, self.known.rows["<unknown>"])
        present = topics >= 0
        rows, places = torch.cat((windows.ravel(), topics[present])).unique(return_inverse=True)
        table, counts = self.embed(rows), present.sum(1)
        topic = nn.functional.embedding_bag(places[windows.numel() :], table, counts.cumsum(0) - counts)
        state = torch.cat((table.index_select(0, places[: windows.numel()]).view(len(windows), -1), topic), 1)
        for layer in self.layers[:-1]:
            state = nn.functional.dropout(layer(state).relu(), 0.15, self.training)
        return (self.layers[-1](state) + priors).log_softmax(1)


def train_tagger(corpus: list[Tagged], labelled: list[Example], known: Words, epochs: int) -> Tagger:
    contexts, right = zip(*lessons(corpus, labelled, known), strict=True)
    windows, topics = stack(contexts)
    wrong = torch.tensor([[tag not in tags for tag in TAGS] for tags in right])
    tagger = Tagger(known)
    batches = [batch for _ in range(epochs) for batch in torch.randperm(len(wrong)).split(512)]
    optimizer = torch.optim.AdamW(tagger.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, total_steps=len(batches), pct_start=0.1)
    for step, batch in enumerate(batches):
        loss = -tagger(windows[batch], topics[batch]).masked_fill(wrong[batch], -99).logsumexp(1).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        if step % 1000 == 0:
            print(f"step {step} of {len(batches)}: loss {loss.item():.3f}", flush=True)
    return tagger
