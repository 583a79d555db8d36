"""Tensor operations that models share. Sequences are packed end to end as `[positions, channels]`.

Each `triton_*` and `cpu_*` module is the quicker twin of a plain PyTorch function here, which tests compare it with.
The plain one stands in wherever a card cannot take the kernel.
"""
