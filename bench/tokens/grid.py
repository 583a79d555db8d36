"""Runs each point of the grid, first in the peer and then in our engine."""

import gc
import resource
from collections.abc import Callable, Iterator

import numpy as np
import torch

from evenvox.bench.report.output import print_progress
from evenvox.bench.tokens.checkpoints import Checkpoint
from evenvox.bench.tokens.figures import Figures, Work
from evenvox.bench.tokens.ours import Generator, copy_rate
from evenvox.bench.tokens.peer import Transformers
from evenvox.engine.processes.tuning import Tuning
from evenvox.engine.runtime import Runtime

Run = Callable[[Work, list[list[int]]], list[list[float]]]


def measure_peer(checkpoint: Checkpoint, device: str, grid: list[Work]) -> Iterator[Figures]:
    """Call before `measure_ours`, whose limit on the GPU's memory the peer is spared."""
    peer = Transformers(checkpoint, device)
    for work in grid:
        try:
            yield Figures.of(peer.name, work, *_warm_run(peer.run, work, checkpoint, device))
        except torch.OutOfMemoryError:
            print_progress(f"{peer.name} ran out of memory at {work}")
    del peer
    gc.collect()
    torch.cuda.empty_cache()


def measure_ours(checkpoint: Checkpoint, tuning: Tuning, grid: list[Work]) -> Iterator[Figures]:
    runtime = Runtime(tuning)
    bytes_per_second = copy_rate(runtime)
    generator = Generator(checkpoint, runtime, grid)
    cache = generator.engine.cache
    print_progress(
        f"On {runtime}. Copies move {bytes_per_second / 1e9:,.0f} GB/s. A step reads "
        f"{generator.weight_bytes / 2**30:.2f} GiB of weights; the cache holds {len(cache.tokens):,} tokens."
    )
    name = f"Evenvox, {tuning.weights} weights, {tuning.kv_cache} cache"
    for work in grid:
        times, memory_bytes = _warm_run(generator.run, work, checkpoint, tuning.device)
        yield Figures.of(name, work, times, memory_bytes, generator.floor_bytes(work) / bytes_per_second)


def _warm_run(run: Run, work: Work, checkpoint: Checkpoint, device: str) -> tuple[list[list[float]], int]:
    """The tokens' times, and the peak memory."""
    chance = np.random.default_rng(work)
    trial, prompts = chance.integers(checkpoint.config["vocab_size"], size=(2, work.batch, work.prompt)).tolist()
    run(work._replace(output=2), trial)
    if device == "cpu":
        return run(work, prompts), 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    torch.cuda.reset_peak_memory_stats(device)
    return run(work, prompts), torch.cuda.max_memory_reserved(device)
