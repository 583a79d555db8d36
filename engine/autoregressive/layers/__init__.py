"""A Llama's layers: in plain PyTorch, and on the kernels that `choice` picks."""
