"""The same work in transformers' `generate`, as one batch at full precision."""

import time
from typing import Any

import torch

from evenvox.bench.tokens.checkpoints import Checkpoint
from evenvox.bench.tokens.figures import SAMPLING, Work


class Transformers:
    def __init__(self, checkpoint: Checkpoint, device: str) -> None:
        import transformers

        self.name = f"transformers {transformers.__version__}"
        torch.backends.cuda.enable_cudnn_sdp(False)  # it plans anew for each length, which would slow every step
        config = transformers.AutoConfig.for_model(**{"model_type": "llama"} | checkpoint.config)
        with torch.device(device):
            kind = torch.float32 if device == "cpu" else torch.float16
            self._model: Any = transformers.AutoModelForCausalLM.from_config(config, dtype=kind)  # type: ignore[no-untyped-call]
        for name, tensor in self._model.state_dict().items():
            tensor.copy_(checkpoint.tensors[name])
        self._model.eval().generation_config.eos_token_id = None
        self._times: list[float] = []

    def run(self, work: Work, prompts: list[list[int]]) -> list[list[float]]:
        """For each prompt, the seconds from the start to each of its tokens."""
        self._times, started = [], time.perf_counter()
        tokens = torch.tensor(prompts, device=self._model.device)
        mask = torch.ones_like(tokens)
        self._model.generate(
            tokens, attention_mask=mask, max_new_tokens=work.output, do_sample=True, streamer=self, **SAMPLING
        )
        return [[each - started for each in self._times[1:]]] * len(prompts)  # the prompt is streamed first

    def put(self, _: torch.Tensor) -> None:
        self._times.append(time.perf_counter())

    def end(self) -> None:
        pass
