"""One network for many voices. A CUDA graph reads fixed addresses, so a batch first copies its weights there."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Generic, TypeVar

import torch
from torch import Tensor
from torch.utils.dlpack import from_dlpack

from evenvox.engine.runtime.runtime import Runtime

Network = TypeVar("Network")
Tensors = Mapping[str, Tensor]

ALIGNMENT = 128  # elements, for the kernels' widest loads


class Slot(Generic[Network]):
    def __init__(self, build: Callable[[Tensors], Network], dtype: torch.dtype, runtime: Runtime) -> None:
        """The network that `build` makes must read the tensors as they are, and keep nothing derived from them."""
        self._build, self._dtype, self._runtime = build, dtype, runtime
        self._network: Network | None = None
        self._mounted: Tensor | None = None

    def keep(self, tensors: Tensors) -> Callable[[], Network]:
        """Puts a voice on the device, from any thread. Call the result on the lane, before each of its batches.

        Every voice must have the first one's shapes.
        """
        if not self._runtime.profile.fixed_shapes:
            network = self._build(tensors)
            return lambda: network
        starts, size = {}, 0
        for name in sorted(tensors):
            starts[name], size = size, size + -(-tensors[name].numel() // ALIGNMENT) * ALIGNMENT
        packed = torch.zeros(size, dtype=self._dtype)
        for name, tensor in tensors.items():
            packed[starts[name] :][: tensor.numel()].view(tensor.shape).copy_(tensor)
        packed = packed.to(self._runtime.device)
        if self._network is None:
            self._arena, self._mounted = packed.clone(), packed
            # Through DLPack, each looks to the compiler like a tensor of its own, so layers still share their code.
            parts = {name: self._arena[starts[name] :][: each.numel()] for name, each in tensors.items()}
            self._network = self._build({name: from_dlpack(parts[name]).view(tensors[name].shape) for name in parts})
        return partial(self._mount, self._network, packed)

    def _mount(self, network: Network, packed: Tensor) -> Network:
        if packed is not self._mounted:
            self._arena.copy_(packed)
            self._mounted = packed
        return network
