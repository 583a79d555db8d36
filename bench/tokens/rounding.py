"""Where a checkpoint's quantised matrices come from: its own files, or a calibration that is made once and kept."""

from importlib.resources import files
from pathlib import Path

import torch
from safetensors.torch import load_file, save
from tokenizers import Tokenizer

from evenvox.bench.errors import BenchError
from evenvox.bench.report.output import print_progress
from evenvox.bench.tokens.checkpoints import TABLE, TOKENIZER, Checkpoint
from evenvox.engine.autoregressive.calibration import calibrate, calibrated_matrices
from evenvox.engine.autoregressive.weights.formats import can_run
from evenvox.engine.autoregressive.weights.matrices import Given
from evenvox.engine.autoregressive.weights.published import Published
from evenvox.engine.kernels.layers import Weights
from evenvox.engine.models.common.cache import derived
from evenvox.engine.models.common.checkpoints import first_line
from evenvox.engine.runtime import Runtime

PROSE = Path(str(files("evenvox.bench.load") / "prose.txt"))
WINDOWS, WINDOW_TOKENS = 16, 256


def given_matrices(checkpoint: Checkpoint, runtime: Runtime) -> Given | None:
    if isinstance(checkpoint.tensors, Published) and (stored := checkpoint.tensors.as_stored(runtime)):
        print_progress(f"{checkpoint.name} runs quantised, as it was published")
        return stored
    if runtime.tuning.weights != "int4" or not checkpoint.files or not can_run("int4", runtime):
        return None
    tokenizer = checkpoint.files[0].with_name(TOKENIZER)
    if not tokenizer.exists():
        print_progress(f"{checkpoint.name} has no {TOKENIZER}, so its 4-bit weights are not calibrated")
        return None

    def make() -> bytes:
        print_progress("Calibrating the 4-bit weights, which is done once for each checkpoint")
        embeddings = checkpoint.tensors[TABLE][_windows(tokenizer, checkpoint)].to(runtime.device)
        weights = Weights(checkpoint.tensors, runtime.device).under("model")
        return save(calibrate(checkpoint.config, weights, embeddings, runtime))

    return calibrated_matrices(load_file(derived("int4-1", [*checkpoint.files, tokenizer, PROSE], make)), runtime)


def _windows(tokenizer: Path, checkpoint: Checkpoint) -> torch.Tensor:
    """[windows, tokens], spread evenly over the prose. Each begins as this model's texts do."""
    try:
        reader = Tokenizer.from_str(tokenizer.read_text("utf-8-sig"))
    except Exception as error:  # the library raises nothing narrower
        raise BenchError(f"{tokenizer} is not a tokenizer: {first_line(error)}") from error
    reader.no_padding()
    reader.enable_truncation(length := min(WINDOW_TOKENS, checkpoint.max_length))
    sentences = PROSE.read_text("utf-8").splitlines()
    passages = [" ".join(sentences[index * len(sentences) // WINDOWS :][:length]) for index in range(WINDOWS)]
    windows = torch.tensor([reader.encode(passage).ids for passage in passages])
    if windows.max() >= checkpoint.config["vocab_size"]:
        raise BenchError(f"{tokenizer} has more tokens than the model")
    return windows
