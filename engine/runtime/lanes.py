"""A lane runs batches in order. A GPU's lanes run side by side, so a small batch need not wait for a large one."""

import gc
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

TORCH_STREAMS = 32  # of each priority
COPY_PRIORITY = -3  # beyond the most urgent lane's, so that a stream for copies is never one that is being captured
LONG_COPY_BYTES = 2**20  # it then costs the device more than the host pays to put it aside


class Lane:
    """The CPU's only lane, on which work has ended by the time it is launched."""

    depth = 1
    """How many batches may be in flight."""
    is_timed = True
    """Whether a new stage is timed on it."""

    def active(self) -> AbstractContextManager[Any]:
        """Tensor operations in this context run on the lane."""
        return torch.inference_mode()  # each operation then skips autograd's bookkeeping

    def upload(self, target: Tensor, array: NDArray[Any]) -> None:
        target.copy_(torch.from_numpy(array))

    def download(self, source: Tensor) -> NDArray[Any]:
        """A host copy, which may be read once the work launched so far has ended."""
        return source.numpy().copy()

    def mark(self) -> Callable[[], bool]:
        """A test, which never blocks, of whether the work launched so far has ended."""
        return lambda: True

    def wait(self) -> None:
        pass


class CudaLane(Lane):
    """A CUDA stream, and the memory pool that its graphs share because they never overlap."""

    depth = 2
    _stream: torch.cuda.Stream

    def __init__(self, urgent: int, others: Iterable[Lane] = ()) -> None:
        """Torch deals out the same few streams in turn, and a capture on another lane's would swallow its batches."""
        taken = [lane._stream for lane in others if isinstance(lane, CudaLane)]
        dealt = (torch.cuda.Stream(priority=-urgent) for _ in range(TORCH_STREAMS))
        self._stream = next(stream for stream in dealt if stream not in taken)
        self._copies, self._is_copying = torch.cuda.Stream(priority=COPY_PRIORITY), False
        self._pool = torch.cuda.graph_pool_handle()

    def active(self) -> AbstractContextManager[Any]:
        return torch.cuda.stream(self._stream)

    def upload(self, target: Tensor, array: NDArray[Any]) -> None:
        target.copy_(torch.from_numpy(array).pin_memory(), non_blocking=True)

    def download(self, source: Tensor) -> NDArray[Any]:
        """A long copy runs beside the next batch."""
        if source.nbytes < LONG_COPY_BYTES:
            return source.to("cpu", non_blocking=True).numpy()
        kept, self._is_copying = source.clone(), True
        kept.record_stream(self._copies)
        self._copies.wait_stream(self._stream)
        with torch.cuda.stream(self._copies):
            return kept.to("cpu", non_blocking=True).numpy()

    def mark(self) -> Callable[[], bool]:
        ran, was_copying, self._is_copying = self._stream.record_event(), self._is_copying, False
        if not was_copying:
            return ran.query  # type: ignore[no-any-return]
        self._copies.wait_event(ran)
        return self._copies.record_event().query  # type: ignore[no-any-return]

    def wait(self) -> None:
        self._stream.synchronize()
        self._copies.synchronize()

    def capture(self, work: Callable[[], None]) -> Callable[[], None]:
        """Record `work` as a CUDA graph and return its replay."""
        # The `torch.cuda.graph` context would empty the allocator's caches for each of a hundred graphs.
        graph = torch.cuda.CUDAGraph()
        graph.capture_begin(self._pool, capture_error_mode="thread_local")
        gc.disable()  # a collection that freed another graph would spoil the capture
        try:
            work()
        finally:
            gc.enable()
            graph.capture_end()
        return graph.replay
