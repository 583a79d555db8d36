"""`evenvox bench tokens`."""

import itertools
from importlib.util import find_spec
from typing import Annotated, Literal

from typer import Option

from evenvox.bench.cli.common import JsonFile, errors_as_messages
from evenvox.bench.errors import BenchError
from evenvox.engine.processes.tuning import CacheFormat, Tuning, WeightFormat


def tokens(
    model: Annotated[str | None, Option(help="llama:REPO_OR_FOLDER, which may be AWQ or FP8.")] = None,
    shape: Annotated[
        Literal["llama3-8b", "llama2-7b", "chattts"] | None, Option(help="Seeded weights of this shape.")
    ] = None,
    batch: Annotated[str, Option(help="Requests at one instant. Lists, such as 1,64, make a grid.")] = "1,64",
    prompt: Annotated[str, Option(help="Tokens in.")] = "128",
    output: Annotated[str, Option(help="Tokens out.")] = "128",
    kv_cache: CacheFormat = "full",
    weights: WeightFormat = "full",
    peer: Annotated[bool, Option(help="Also run transformers' generate.")] = True,
    device: Annotated[str, Option(help="auto, cpu or cuda:N.")] = "auto",
    gpu_memory: Annotated[str | None, Option(help="As for `evenvox serve`.")] = None,
    json_file: JsonFile = None,
) -> None:
    """Measure the autoregressive engine in tokens a second, with sampling on."""
    import torch

    from evenvox.bench.report.output import print_progress, print_table, save_json
    from evenvox.bench.tokens import checkpoints
    from evenvox.bench.tokens.figures import PUBLISHED, Figures, Work
    from evenvox.bench.tokens.grid import measure_ours, measure_peer
    from evenvox.engine.processes.devices import parse_size, plan_workers

    results: list[Figures] = []
    with errors_as_messages():
        if (model is None) == (shape is None):
            raise BenchError("give either --model or --shape")
        if peer and not find_spec("transformers"):
            raise BenchError("the peer needs `pip install transformers`; or add --no-peer")
        axes = _counts("--batch", batch, 1, 1024), _counts("--prompt", prompt, 1), _counts("--output", output, 2)
        grid = [Work(*point) for point in itertools.product(*axes)]
        try:
            memory = parse_size("--gpu-memory", gpu_memory) if gpu_memory else None
            common = Tuning(gpu_memory_bytes=memory, kv_cache=kv_cache, weights=weights)
            tuning = plan_workers([device], 1, common)[0]
            checkpoint = checkpoints.seeded(shape, tuning.device) if shape else checkpoints.published(model or "")
            if (longest := max(work.length for work in grid)) > checkpoint.max_length:
                raise BenchError(f"{checkpoint.name} holds {checkpoint.max_length:,} tokens, not {longest:,}")
            peers = measure_peer(checkpoint, tuning.device, grid) if peer else ()
            for figures in itertools.chain(peers, measure_ours(checkpoint, tuning, grid)):
                print_progress(f"{figures.engine}: {figures.output_tokens_per_second:,.0f} output tokens a second")
                results.append(figures)
                save_json(results, json_file)
        except torch.OutOfMemoryError as error:
            raise BenchError("this does not fit the GPU: try a smaller batch, or --weights fp8 or int4") from error
    print_table(checkpoint.name, [figures.row() for figures in results])
    for work in grid:
        if context := PUBLISHED.get((shape or "", work)):
            print(f"Published for batch {work.batch}, {work.prompt} in, {work.output} out: {context}")


def _counts(option: str, text: str, least: int, most: int = 2**17) -> list[int]:
    parts = [part.strip() for part in text.split(",")]
    if not all(part.isdecimal() and least <= int(part) <= most for part in parts):
        raise BenchError(f"{option} takes whole numbers from {least} to {most:,}, separated by commas, not {text!r}")
    return list(map(int, parts))
