import copy
import logging
import os
import shutil
import sysconfig
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial, wraps
from pathlib import Path
from typing import ParamSpec, TypeVar
from weakref import WeakSet

import torch

from evenvox.engine import metrics
from evenvox.engine.errors import SetupError
from evenvox.engine.paths import cache_dir
from evenvox.engine.processes.devices import GIB, gpu_allowance
from evenvox.engine.processes.tuning import Tuning
from evenvox.engine.runtime import internals
from evenvox.engine.runtime.lanes import CudaLane, Lane
from evenvox.engine.runtime.pair import Pair
from evenvox.engine.runtime.profile import CPU, GPU
from evenvox.engine.runtime.residents import Residents

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

log = logging.getLogger(__name__)

OUTSIDE_ALLOCATOR_BYTES = GIB  # the CUDA context, loaded kernels and graphs
VOICE_ROOM_BYTES = GIB // 4  # with less to spare, a voice comes onto a GPU only in another's place
TRITON_CAPABILITY = (7, 0)
BFLOAT16_CAPABILITY = (8, 0)


class Runtime:
    """One worker's device, and how code runs on it."""

    def __init__(self, tuning: Tuning) -> None:
        self.tuning = tuning
        self.device = torch.device(tuning.device)
        self.on_gpu = self.device.type == "cuda"
        self.profile = GPU if self.on_gpu else CPU
        self.half = self.profile.half
        """The type for the parts of a model that tolerate low precision."""
        self.max_batch_seconds = self.profile.batch_seconds
        """Every newcomer may have to wait for a batch of this length."""
        self.compiled = False
        """Whether blocks are compiled and Triton kernels used."""
        self.later_models: list[int] = []
        """The `Card.bytes_before_cache` of those that have yet to load."""
        self.background = ThreadPoolExecutor(1, initializer=self._choose_device)
        """Loads what would stall the worker's loop, one thing at a time."""
        self.residents = Residents(self.background, self._has_room_for_voice)
        self._phase = "warmup"
        self._start_compiler = cache(self._configure_compiler)
        """Importing it takes seconds, so that waits until a block first runs."""
        self._lanes: dict[str, Lane] = {}
        self._live_lanes: WeakSet[Lane] = WeakSet()
        """With those of the models that came later."""
        if tuning.threads:
            torch.set_num_threads(tuning.threads)
        self.pair = Pair()
        if self.on_gpu:
            self._claim_gpu()
            if tuning.compile and torch.cuda.get_device_capability() >= TRITON_CAPABILITY and has_c_compiler():
                self.enable_compilation()

    def __str__(self) -> str:
        if not self.on_gpu:
            return f"the CPU, with {torch.get_num_threads()} threads"
        blocks, graphs = "compiled" if self.compiled else "uncompiled", "in" if self.tuning.graphs else "without"
        reserved = torch.cuda.memory_reserved() / GIB
        return f"{self.device} ({torch.cuda.get_device_name()}), {blocks}, {graphs} CUDA graphs, {reserved:.1f} GiB"

    def lane(self, name: str, *, urgent: int = 0) -> Lane:
        """The lane of that name, which all models share. The device prefers the more `urgent`, of 0, 1 and 2."""
        name = name if self.on_gpu else "cpu"
        if name not in self._lanes:
            self._lanes[name] = CudaLane(urgent, self._live_lanes) if self.on_gpu else Lane()
            self._live_lanes.add(self._lanes[name])
            self._lanes[name].is_timed = self.on_gpu or self.tuning.warm_up
        return self._lanes[name]

    def compile(self, block: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        """Compile a block once for all buckets: only the first dimension of its tensor arguments may vary.

        Weights reached through `self` are inputs of the compiled code, so all blocks of one shape share it.
        """
        if not self.compiled:
            return block

        @cache
        def compiled() -> Callable[Arguments, Result]:
            self._start_compiler()
            return torch.compile(block, fullgraph=True, dynamic=False)

        @wraps(block)
        def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
            run = compiled()
            for argument in args:
                if isinstance(argument, torch.Tensor):
                    internals.let_rows_vary(argument)
            return run(*args, **kwargs)

        return call

    def enable_compilation(self) -> None:
        # Torch's default is under /tmp, where a reboot would make the next start a cold one.
        os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", str(cache_dir() / "compiled"))
        os.environ.setdefault("TRITON_CACHE_DIR", str(cache_dir() / "compiled" / "triton"))
        self.compiled = True
        internals.watch_kernels(partial(self.count_compilation, "kernel"))

    def count_compilation(self, kind: str) -> None:
        metrics.COMPILATIONS.labels(kind, self._phase).inc()

    def end_warm_up(self) -> None:
        self._phase = "serving"
        for kind in ("block", "kernel", "graph"):
            metrics.COMPILATIONS.labels(kind, self._phase)  # shown at zero
        if self.compiled:
            internals.end_compiler_processes()
        if self.on_gpu:
            torch.cuda.empty_cache()

    def with_wide_range(self) -> "Runtime":
        """The same device and lanes, for a model that overflows float16."""
        wide = copy.copy(self)
        has_bfloat16 = self.on_gpu and torch.cuda.get_device_capability() >= BFLOAT16_CAPABILITY
        wide.half = torch.bfloat16 if has_bfloat16 else torch.float32
        return wide

    def beside_listeners(self) -> "Runtime":
        """For a model that loads in the `background`. Compiling would starve the loop, and a capture needs its lane."""
        late = copy.copy(self)
        late.compiled, late._lanes = False, {} if self.on_gpu else self._lanes
        return late

    def share_of_spare_bytes(self, headroom: int) -> int:
        """What is left of this worker's memory, divided evenly between this model and the `later_models`."""
        torch.cuda.empty_cache()
        return (self._spare_bytes() - headroom - sum(self.later_models)) // (1 + len(self.later_models))

    def synchronize(self) -> None:
        if self.on_gpu:
            torch.cuda.synchronize()

    def _configure_compiler(self) -> None:
        # The compiler's advice is for us, not for operators, and TF32 is off on purpose.
        warnings.filterwarnings("ignore", category=UserWarning, module="torch._inductor")
        internals.allow_variants(64)  # one for each architecture served
        internals.watch_blocks(partial(self.count_compilation, "block"))

    def _spare_bytes(self) -> int:
        return min(self._own_bytes - torch.cuda.memory_reserved(), torch.cuda.mem_get_info()[0])

    def _has_room_for_voice(self, present: int) -> bool:
        return present < self.profile.voices and (not self.on_gpu or self._spare_bytes() > VOICE_ROOM_BYTES)

    def _choose_device(self) -> None:
        """Each thread has a choice of its own."""
        if self.on_gpu:
            torch.cuda.set_device(self.device)

    def _claim_gpu(self) -> None:
        self._choose_device()
        # TF32 would change phoneme durations, and with them the length of the audio.
        torch.backends.cuda.matmul.allow_tf32 = False
        torch.backends.cudnn.allow_tf32 = False
        _, total_bytes = torch.cuda.mem_get_info()
        card_bytes = self.tuning.gpu_memory_bytes or gpu_allowance(self.tuning.device, None)
        own_bytes = card_bytes / self.tuning.sharers - OUTSIDE_ALLOCATOR_BYTES
        if own_bytes <= 0:
            raise SetupError(
                f"{card_bytes / GIB:.1f} GiB of {self.device} is too little for {self.tuning.sharers} worker(s): "
                "raise --gpu-memory or free the card"
            )
        torch.cuda.set_per_process_memory_fraction(own_bytes / total_bytes)
        self._own_bytes = int(own_bytes)


def has_c_compiler() -> bool:
    """Triton builds a small C launcher for its kernels, against Python's headers."""
    compilers = [os.environ["CC"]] if "CC" in os.environ else ["gcc", "clang"]
    if any(map(shutil.which, compilers)) and Path(sysconfig.get_path("include"), "Python.h").exists():
        return True
    log.warning("No C compiler with Python's headers was found: CUDA graphs run uncompiled, which is slower")
    return False
