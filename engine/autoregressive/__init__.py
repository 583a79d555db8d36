"""Continuous batching for Llama-family decoders, over a paged KV cache. Knows nothing of speech."""

from evenvox.engine.autoregressive.drawing.head import Head, LinearHead
from evenvox.engine.autoregressive.drawing.sampling import Sampling
from evenvox.engine.autoregressive.embedding import Embedding
from evenvox.engine.autoregressive.engine import Engine
from evenvox.engine.autoregressive.llama import Llama
from evenvox.engine.autoregressive.sequence import Sequence

__all__ = ["Embedding", "Engine", "Head", "LinearHead", "Llama", "Sampling", "Sequence"]
