"""Continuous batching for Llama-family decoders, over a paged KV cache. Knows nothing of speech."""

from evenvox.engine.autoregressive.engine import Engine
from evenvox.engine.autoregressive.llama import Llama
from evenvox.engine.autoregressive.sampling import Head, Sampling
from evenvox.engine.autoregressive.sequence import Sequence

__all__ = ["Engine", "Head", "Llama", "Sampling", "Sequence"]
