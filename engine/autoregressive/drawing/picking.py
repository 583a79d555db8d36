"""Draws one token for each row as transformers does: temperature, then top-k with its ties, then top-p of the rest.

Qwen3-TTS is defined so, whereas `sample` takes top-p of the whole vocabulary, as ChatTTS does. This draw walks the kept
tokens in their own order, so its kernel needs thresholds and no sort, but a vocabulary that fits in one program.
"""

from collections.abc import Callable

from torch import Tensor

from evenvox.engine.autoregressive.drawing.sampling import MIN_TEMPERATURE

Pick = Callable[[Tensor, Tensor, Tensor], Tensor]


def pick(logits: Tensor, settings: Tensor, fractions: Tensor) -> Tensor:
    """`logits` is [rows, vocabulary], `settings` one sampler's in `Draw`, and `fractions` [rows] of uniform noise."""
    temperature, top_p, _, top_k = settings[:, :, None].unbind(1)
    logits = logits.float()
    ranked = logits.sort(1, descending=True).values
    least = ranked.gather(1, top_k.long().clamp(1, logits.shape[1]) - 1)

    def weights_of(scores: Tensor) -> Tensor:
        return ((scores - ranked[:, :1]) / temperature.clamp(min=MIN_TEMPERATURE)).exp() * (scores >= least)

    totals = weights_of(ranked).cumsum(1)
    last = (totals[:, :-1] < top_p * totals[:, -1:]).sum(1, keepdim=True)
    weights = weights_of(logits) * ((logits >= ranked.gather(1, last)) | (top_p >= 1))
    totals = weights.cumsum(1) * (weights > 0)
    return (totals >= fractions[:, None] * totals.amax(1, keepdim=True)).int().argmax(1).int()
