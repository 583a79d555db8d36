"""Sampling on the device, with each row's own settings and seed. Top-p and top-k both judge the whole vocabulary."""

from typing import NamedTuple

import torch
from torch import Tensor

from evenvox.engine.kernels import noise

PENALTY_WINDOW = 16
MAX_TOP_K = 1024
MIN_TEMPERATURE = 1e-5  # stands in for zero


class Sampling(NamedTuple):
    temperature: float = 1.0
    top_p: float = 1.0
    top_k: int = MAX_TOP_K
    repetition_penalty: float = 1.0
    """A `LinearHead` raises it to the power of a token's count in its window."""
    seed: int = 0
    later: "Sampling | None" = None
    """For a head that samples its later codebooks in another way. Its seed is not used."""

    def settings(self) -> list[tuple[float, ...]]:
        """A row of `Draw.settings`. `MIN_TEMPERATURE` alone would still draw between tokens that nearly tie."""
        return [
            (each.temperature, each.top_p, each.repetition_penalty, each.top_k if each.temperature else 1)
            for each in (self, self.later or self)
        ]


def sample(
    logits: Tensor, recent: Tensor, settings: Tensor, top_k: Tensor, banned: Tensor, keys: Tensor, keep_at_least: int
) -> Tensor:
    """One token for each row and codebook of `logits` [rows, codebooks, vocabulary].

    `recent` is [rows, window, codebooks], `settings` is [rows, (temperature, top-p, penalty)], and the rest are
    [rows]. In `recent` and `banned`, -1 stands for no token.
    """
    temperature, top_p, penalty = settings[:, :, None, None].unbind(1)
    tokens = torch.arange(logits.shape[2], device=logits.device)
    logits = logits.float()
    places = (recent.mT.long() + 1).clamp(0, len(tokens) + 1)  # with a spare one at each end for what is no token
    counts = logits.new_zeros(*logits.shape[:2], len(tokens) + 2).scatter_add_(2, places, logits.new_ones(places.shape))
    factor = penalty ** counts[..., 1:-1]
    logits = torch.where(logits < 0, logits * factor, logits / factor) / temperature.clamp(min=MIN_TEMPERATURE)
    chances = logits.masked_fill(tokens == banned[:, None, None], -torch.inf).softmax(2)

    # Both filters keep a prefix of the likeliest tokens, so one running total serves them and the draw.
    chances, likeliest = chances.sort(2, descending=True) if len(tokens) <= MAX_TOP_K else chances.topk(MAX_TOP_K)
    ranks, totals = tokens[: chances.shape[2]], chances.cumsum(2)
    kept = ((totals - chances < top_p) & (ranks < top_k[:, None, None]) | (ranks < keep_at_least)) & (chances > 0)
    drawn = noise.uniform(keys, logits.shape[1])[..., None] * (totals * kept).amax(2, keepdim=True)
    rank = torch.minimum((totals < drawn).sum(2, keepdim=True), kept.sum(2, keepdim=True) - 1).clamp(min=0)
    return likeliest.gather(2, rank)[..., 0].int()
