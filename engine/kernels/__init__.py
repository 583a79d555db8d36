"""Tensor operations that models share. Sequences are packed end to end as `[positions, channels]`.

Each `triton_*` module is the fused twin of a plain PyTorch function here, which CPUs run and tests compare it with.
"""
