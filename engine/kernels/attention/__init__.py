"""Causal attention for autoregressive models: packed prefill, and decoding from a paged cache."""

from evenvox.engine.kernels.attention.choice import choose_decode, choose_prefill
from evenvox.engine.kernels.attention.interface import Bounds, DecodeBackend, Heads, PrefillBackend
from evenvox.engine.kernels.attention.paged import Paged

__all__ = ["Bounds", "DecodeBackend", "Heads", "Paged", "PrefillBackend", "choose_decode", "choose_prefill"]
