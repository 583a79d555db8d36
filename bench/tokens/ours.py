"""Drives the production engine and scheduler, and notes when each token reaches the host."""

import time
from collections.abc import Callable

import numpy as np
import torch

from evenvox.bench.errors import BenchError
from evenvox.bench.tokens.checkpoints import HEAD, TABLE, Checkpoint
from evenvox.bench.tokens.figures import SAMPLING, Work
from evenvox.bench.tokens.rounding import given_matrices
from evenvox.engine.autoregressive import Embedding, Engine, LinearHead, Llama, Sampling
from evenvox.engine.kernels.layers import Weights
from evenvox.engine.messages import Failed, Segment
from evenvox.engine.runtime import Runtime
from evenvox.engine.stage import Model, Speaking, Step
from evenvox.engine.worker.batcher import speak_together

# A server's 4 ms are less than one step of these models.
MAX_BATCH_SECONDS = 0.05


class Generator(Model):
    sample_rate = 1

    def __init__(self, checkpoint: Checkpoint, runtime: Runtime, grid: list[Work]) -> None:
        runtime.max_batch_seconds = max(runtime.max_batch_seconds, MAX_BATCH_SECONDS)
        weights, longest = Weights(checkpoint.tensors, runtime.device, runtime.half), max(work.length for work in grid)
        llama = Llama(checkpoint.config, weights.under("model"), longest, runtime, given_matrices(checkpoint, runtime))
        self._head = LinearHead("decode", weights[HEAD][None], (0,), most_rows=max(8, *(work.batch for work in grid)))
        self.engine = Engine(llama, Embedding(weights[TABLE], runtime), [self._head], runtime)
        self.stages = self.engine.stages
        self.weight_bytes = sum(layer.nbytes for layer in llama.layers) + self._head.weight.nbytes
        self._times_by_seat: dict[int, list[float]] = {}
        self._decoder = self.engine.decoders[self._head]
        self._launch = self._decoder.launch
        self._decoder.launch = self._timed_launch  # type: ignore[method-assign]
        runtime.end_warm_up()

    def run(self, work: Work, prompts: list[list[int]]) -> list[list[float]]:
        """For each prompt, the seconds from the start to each of its tokens."""
        self._work, self._times = work, [list[float]() for _ in prompts]
        started = time.perf_counter()
        segments = [Segment(index, "llama", prompt, seed=index << 32) for index, prompt in enumerate(prompts)]
        for *_, last in speak_together(self, segments):
            if isinstance(last, Failed):
                raise BenchError(last.reason)
        return [[each - started for each in times] for times in self._times]

    def speak(self, segment: Segment) -> Speaking:
        engine, count = self.engine, self._work.output
        prompt, sampling = engine.single(segment.tokens), Sampling(**SAMPLING, seed=segment.seed)
        with engine.sequence(prompt, self._head, sampling, end_token=0, expected=count, at_least=count) as sequence:
            for wait in engine.extend(sequence, count):
                if isinstance(wait, Step) and wait.stage is self._decoder:
                    self._times_by_seat[wait.input] = self._times[segment.id]
                yield wait

    def floor_bytes(self, work: Work) -> int:
        """The least that must be read: the weights for each step, and each row's history."""
        history = int(np.arange(work.prompt, work.length).sum())
        return work.output * self.weight_bytes + work.batch * history * self.engine.cache.token_bytes

    def _timed_launch(self, inputs: list[int], bucket: int) -> Callable[[], list[int]]:
        outputs, owners = self._launch(inputs, bucket), [self._times_by_seat[seat] for seat in inputs]

        def landed() -> list[int]:
            now = time.perf_counter()
            for times in owners:
                times.append(now)
            return outputs()

        return landed


def copy_rate(runtime: Runtime) -> float:
    """Bytes read and written a second by a large copy."""
    source = torch.rand(2**27, device=runtime.device)
    target, seconds = torch.empty_like(source), []
    for _ in range(3):
        runtime.synchronize()
        started = time.perf_counter()
        for _ in range(copies := 20 if runtime.on_gpu else 1):
            target.copy_(source)
        runtime.synchronize()
        seconds.append((time.perf_counter() - started) / copies)
    return 2 * source.nbytes / min(seconds)
