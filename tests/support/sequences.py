"""Bare sequences on an autoregressive engine."""

from functools import cache
from pathlib import Path

from huggingface_hub import snapshot_download

from evenvox.bench.tokens.checkpoints import TABLE, published
from evenvox.bench.tokens.rounding import given_matrices
from evenvox.engine.autoregressive import Embedding, Engine, LinearHead, Llama, Sampling
from evenvox.engine.kernels.layers import Weights
from evenvox.engine.messages import Done, Segment
from evenvox.engine.runtime import Runtime
from evenvox.engine.worker.batcher import speak_together


@cache
def smol_folder():
    return Path(snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=["*.json", "*.safetensors"]))


def smol_engine(tuning, max_length, cache_cells):
    return llama_engine(smol_folder(), tuning, max_length, cache_cells)


def llama_engine(folder, tuning, max_length, cache_cells):
    runtime, checkpoint = Runtime(tuning), published(f"llama:{folder}")
    weights, table = Weights(checkpoint.tensors, runtime.device, runtime.half), checkpoint.tensors[TABLE]
    llama = Llama(checkpoint.config, weights.under("model"), max_length, runtime, given_matrices(checkpoint, runtime))
    return Engine(
        llama, Embedding(table, runtime), [LinearHead("decode", table[None], (0,), most_rows=4)], runtime, cache_cells
    )


class Probe:
    """Generates `count` tokens after each prompt, and gives the tokens and every position's hidden state."""

    sample_rate = 1

    def __init__(self, engine):
        self.engine, self.head, self.stages = engine, next(iter(engine.decoders)), engine.stages

    def run(self, prompts, count):
        self.prompts, self.count, self.results = prompts, count, {}
        events = speak_together(self, [Segment(index, "probe", []) for index in range(len(prompts))])
        assert events == [[Done()]] * len(prompts)
        return [self.results[index] for index in range(len(prompts))]

    def speak(self, segment):
        prompt, sampling = self.prompts[segment.id], Sampling(seed=10**9 * segment.id)
        with self.engine.sequence(prompt, self.head, sampling, end_token=625, expected=1, at_least=self.count) as made:
            yield from self.engine.extend(made, self.count)
            cells = self.engine.cache.cells(made.lease.pages, 0, len(made.tokens) - 1)
            self.results[segment.id] = made.tokens, self.engine.cache.hidden[cells].float().cpu()
