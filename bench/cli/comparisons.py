"""The commands that set Evenvox beside a model's own package, or beside itself with parts turned off."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from evenvox.bench.cli.common import JsonFile, Seed, errors_as_messages, parse_levels


def ablation(
    model: Annotated[str | None, Option(help="The model to serve, as for `evenvox serve`.")] = None,
    device: Annotated[str, Option(help="The device to serve on.")] = "auto",
    seconds: Annotated[float, Option(min=0.1, help="Length of saturation; the lone listener gets half.")] = 6.0,
    in_flight: Annotated[int, Option("--in-flight", "-n", min=1, help="Requests in flight at saturation.")] = 512,
    json_file: JsonFile = None,
) -> None:
    """Start a server four times, adding batching, CUDA graphs and compilation in turn."""
    from evenvox.bench.peers.ablation import ablate
    from evenvox.bench.report import output

    steps = []
    with errors_as_messages():
        for step in ablate(["--device", device, *(["--model", model] if model else [])], seconds, in_flight):
            steps.append(step)
            output.print_progress(f"{step.name}: {step.saturation.times_real_time:,.1f}× real time")
            output.save_json(steps, json_file)
    output.print_table("ablation", [step.row() for step in steps])


def piper_tts(
    sentences: Annotated[int, Option(min=1, help="Sentences that each side speaks.")] = 20,
    seed: Seed = 0,
    json_file: JsonFile = None,
) -> None:
    """Compare a server on the CPU with the piper-tts package, sentence by sentence."""
    from evenvox.bench.peers.piper_tts import compare
    from evenvox.bench.report import output

    with errors_as_messages():
        comparison = compare(sentences, seed)
        output.print_table(f"{sentences} sentences, {comparison.voice}", comparison.rows())
        output.save_json(comparison, json_file)


def cpu(
    model: Annotated[Literal["piper", "kokoro"], Argument()],
    sentences: Annotated[int, Option(min=1, help="Sentences that each side speaks in a round.")] = 20,
    rounds: Annotated[int, Option(min=1)] = 3,
    voices: Annotated[
        Path | None, Option(exists=True, file_okay=False, help="Kokoro's voices, if not the hub's.")
    ] = None,
    json_file: JsonFile = None,
) -> None:
    """Compare a server's throughput on the CPU with the same model's in onnxruntime."""
    from evenvox.bench.peers.cpu import compare_kokoro, compare_piper
    from evenvox.bench.report import output

    with errors_as_messages():
        runs = compare_piper(sentences, rounds) if model == "piper" else compare_kokoro(sentences, rounds, voices)
        output.print_table(f"{sentences} sentences", [run.row() for run in runs])
        output.save_json(runs, json_file)


def chattts(
    folder: Annotated[Path, Argument(exists=True, file_okay=False, help="The folder that holds asset/.")],
    threads: Annotated[str, Option(help="Bursts to run with a thread for each request.")] = "1,5",
    batches: Annotated[str, Option(help="Bursts to run as one batch.")] = "5,32,512",
    codes: Annotated[int, Option(min=1, help="The length of each request.")] = 188,
    json_file: JsonFile = None,
) -> None:
    """Time the chattts package, to set beside `burst` and `saturate` on the same machine."""
    from evenvox.bench.peers.chattts import Peer
    from evenvox.bench.report import output

    with errors_as_messages():
        bursts = [[int(level) for level in parse_levels(text)] for text in (threads, batches)]
        runs = list(Peer(folder, codes).runs(*bursts))
        output.print_table(f"{codes} codes a request", [run.row() for run in runs])
        output.save_json(runs, json_file)


def kokoro(
    threads: Annotated[str, Option(help="Numbers of requests in flight, each on a thread of its own.")] = "1,5",
    sentences: Annotated[int, Option(min=1, help="Sentences to speak at each.")] = 30,
    json_file: JsonFile = None,
) -> None:
    """Time the kokoro package's model on random weights, to set beside a server with --seeded-weights."""
    from evenvox.bench.peers.kokoro import Peer
    from evenvox.bench.report import output

    with errors_as_messages():
        counts = [int(level) for level in parse_levels(threads)]
        runs = list(Peer(sentences).runs(counts))
        output.print_table(f"{sentences} sentences", [run.row() for run in runs])
        output.save_json(runs, json_file)


def qwen3_tts(
    name: Annotated[str, Argument(help="The repository or folder whose shapes to use.")] = "",
    batches: Annotated[str, Option(help="Bursts to run, each as one batch.")] = "1,5,32,128",
    frames: Annotated[int, Option(min=2, help="The length of each request.")] = 58,
    attention: Annotated[Literal["sdpa", "flash_attention_2"], Option()] = "sdpa",
    json_file: JsonFile = None,
) -> None:
    """Time the qwen-tts package on the weights that a server has with --seeded-weights."""
    from evenvox.bench.peers.qwen3_tts import Peer
    from evenvox.bench.report import output

    with errors_as_messages():
        counts = [int(level) for level in parse_levels(batches)]
        peer = Peer(name, frames, attention)
        runs = [peer.run(count) for count in counts]
        output.print_table(f"{frames} frames a request", [run.row() for run in runs])
        output.save_json(runs, json_file)
