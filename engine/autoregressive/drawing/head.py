"""What turns a step's hidden states into its tokens, inside the decode graph."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from torch import Tensor

from evenvox.engine.autoregressive.drawing.sampling import PENALTY_WINDOW, sample
from evenvox.engine.autoregressive.weights.matrices import unrounded
from evenvox.engine.kernels.twins import Twins
from evenvox.engine.runtime import Runtime


class Draw(NamedTuple):
    """How each row of a step is sampled. In `recent` and `banned`, -1 stands for no token."""

    recent: Tensor
    """[rows, window, leading codebooks]: the last tokens generated."""
    settings: Tensor
    """[rows, samplers, (temperature, top-p, penalty, top-k)]"""
    banned: Tensor
    keys: Tensor
    """From the seed and the position, for `noise`."""


Choose = Callable[[Tensor, Tensor, Tensor, Tensor, Tensor], Tensor]
"""(hidden, *draw) to [rows, codebooks] tokens. It never waits for the device, and is in range even for NaN."""


class Head(Protocol):
    @property
    def name(self) -> str:
        """Of its stage and its lane."""

    @property
    def first_rows(self) -> tuple[int, ...]:
        """Where each codebook starts in the embedding table."""

    @property
    def leading(self) -> int:
        """How many codebooks, from the first, can end a sequence and are penalised for repeating."""

    @property
    def window(self) -> int:
        """How far back the penalty looks."""

    @property
    def most_rows(self) -> int:
        """The largest batch worth a graph."""

    @property
    def usual_length(self) -> int:
        """Of a sequence midway, at which its steps are timed."""

    def chooser(self, runtime: Runtime) -> Choose: ...


@dataclass(frozen=True, eq=False)
class LinearHead:
    """Draws all of its codebooks at once, each from a linear map of the hidden state."""

    name: str
    weight: Tensor
    """[codebooks, vocabulary, width]"""
    first_rows: tuple[int, ...]
    keep_at_least: int = 1
    """Tokens that top-p and top-k leave."""
    most_rows: int = 1024
    usual_length: int = 256
    window: int = PENALTY_WINDOW

    @property
    def leading(self) -> int:
        return len(self.first_rows)

    def chooser(self, runtime: Runtime) -> Choose:
        to_logits = unrounded(self.weight.flatten(0, 1).to(runtime.device, runtime.half))
        draw: Callable[..., Tensor] = sample
        if runtime.compiled:
            from evenvox.engine.autoregressive.drawing import triton_sampling

            draw = Twins(triton_sampling.sample, sample)

        def choose(hidden: Tensor, recent: Tensor, settings: Tensor, banned: Tensor, keys: Tensor) -> Tensor:
            logits = to_logits(hidden).unflatten(1, (self.leading, -1))
            return draw(logits, recent, settings[:, 0, :3], settings[:, 0, 3], banned, keys, self.keep_at_least)

        return choose
