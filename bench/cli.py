"""`evenvox bench`. Each command imports what it needs, so that `--help` answers at once."""

import contextlib
import inspect
import json
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from evenvox.bench.errors import BenchError

if TYPE_CHECKING:
    from evenvox.bench.patterns import Pattern
    from evenvox.bench.target import Target

app = typer.Typer(help="Measure a speech server under load.", no_args_is_help=True)


class Api(StrEnum):
    WEBSOCKET = "websocket"
    OPENAI = "openai"


Levels = Annotated[str, Option("--levels", "-n", help="Levels to run one after another, separated by commas.")]
Seconds = Annotated[float, Option(min=0.1, help="How long each level sends requests.")]
Seed = Annotated[int, Option(help="Chooses the sentences and the times of arrivals.")]
JsonFile = Annotated[Path | None, Option("--json", dir_okay=False, help="Save every figure here.")]


@dataclass(frozen=True, kw_only=True)
class Shared:
    """The options of all four patterns."""

    url: Annotated[str, Option(help="The server.")] = "http://127.0.0.1:8000"
    api: Annotated[Api, Option(help="Evenvox's WebSocket, or any OpenAI-style /v1/audio/speech.")] = Api.WEBSOCKET
    model: Annotated[str | None, Option(help="Model to ask for.")] = None
    voice: Annotated[str | None, Option(help="Voice to ask for.")] = None
    sample_rate: Annotated[int | None, Option(min=1, help="Rate to ask for. --api openai assumes 24000.")] = None
    options: Annotated[str, Option(help="More request options, as a JSON object.")] = "{}"
    api_key: Annotated[str | None, Option(envvar="EVENVOX_API_KEY", help="Sent as a bearer token.")] = None
    timeout: Annotated[float, Option(min=0.1, help="Seconds after which a request counts as an error.")] = 30.0
    processes: Annotated[int | None, Option(min=1, help="Generator processes. Default: by cores and load.")] = None
    seed: Seed = 0
    json_file: JsonFile = None
    chart: Annotated[Path | None, Option(dir_okay=False, help="Draw latency against load here.")] = None

    def target(self) -> "Target":
        from evenvox.bench.target import Target

        try:
            options = {**json.loads(self.options)}
        except (ValueError, TypeError):
            raise BenchError('--options must be a JSON object, such as {"speed": 1.2}') from None
        named = {"model": self.model, "voice": self.voice, "sample_rate": self.sample_rate}
        options |= {name: value for name, value in named.items() if value is not None}
        return Target(self.url, self.api.value, options, self.api_key, self.timeout)


@contextlib.contextmanager
def _errors_as_messages() -> Iterator[None]:
    try:
        yield
    except (BenchError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(1) from None


def _pattern_command(make_patterns: Callable[..., Sequence["Pattern"]]) -> Callable[..., None]:
    """Register a command that takes its own options and the shared ones, and runs the patterns that it returns."""
    own = inspect.signature(make_patterns).parameters

    def command(**values: Any) -> None:
        with _errors_as_messages():
            patterns = make_patterns(**{name: values.pop(name) for name in own})
            _run(patterns, Shared(**values))

    parameters = [*own.values(), *inspect.signature(Shared).parameters.values()]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return app.command(make_patterns.__name__, help=make_patterns.__doc__)(command)


def _levels(text: str, number: Callable[[str], float] = int) -> list[float]:
    with contextlib.suppress(ValueError):
        levels = [number(part) for part in text.split(",")]
        if all(0 < level < math.inf for level in levels):
            return levels
    raise BenchError(f"--levels must be positive numbers separated by commas, such as 1,256,1024, not {text!r}")


def _run(patterns: Sequence["Pattern"], shared: Shared) -> None:
    from evenvox.bench import output
    from evenvox.bench.generator import measure
    from evenvox.bench.results import Report

    target = shared.target()
    report = Report(patterns[0].name, patterns[0].level_name, target.url, target.api, target.options, shared.seed, [])
    for result in measure(target, patterns, shared.processes, shared.seed):
        report.results.append(result)
        first_audio = output.milliseconds(result.first_audio_ms, "p95") or "-"
        output.print_progress(
            f"{result.level:,g} {report.level_name}: p95 first audio {first_audio} ms, {result.times_real_time:,.1f}×"
        )
        output.save_json(report, shared.json_file)  # After each level, so that an interrupted run keeps what it has.
    output.print_report(report)
    if shared.chart:
        from evenvox.bench.chart import draw

        draw({report.url: report}, shared.chart)


@_pattern_command
def burst(
    levels: Levels = "1,5,32",
    seconds: Annotated[float, Option(min=0, help="Repeat each burst until this much time has passed.")] = 0.0,
) -> Sequence["Pattern"]:
    """N requests at one instant."""
    from evenvox.bench.patterns import Burst

    return [Burst(level, seconds) for level in _levels(levels)]


@_pattern_command
def listeners(
    levels: Levels = "1,16,64",
    seconds: Annotated[float, Option(min=0.1, help="How long each level goes on after its ramp.")] = 20.0,
    ramp_seconds: Annotated[float, Option(min=0, help="The listeners' starts are spread over this time.")] = 5.0,
    min_requests: Annotated[int, Option(min=0, help="Go on until this many requests are measured.")] = 200,
) -> Sequence["Pattern"]:
    """N listeners, who each play a sentence in real time and then ask for the next."""
    from evenvox.bench.patterns import Listeners

    return [Listeners(level, seconds, ramp_seconds, min_requests) for level in _levels(levels)]


@_pattern_command
def arrivals(levels: Levels = "1,10", seconds: Seconds = 20.0) -> Sequence["Pattern"]:
    """Poisson arrivals at N requests a second, whatever the server does."""
    from evenvox.bench.patterns import Arrivals

    return [Arrivals(level, seconds) for level in _levels(levels, float)]


@_pattern_command
def saturate(levels: Levels = "64", seconds: Seconds = 10.0) -> Sequence["Pattern"]:
    """N requests in flight, each replaced as soon as it ends."""
    from evenvox.bench.patterns import Saturate

    return [Saturate(level, seconds) for level in _levels(levels)]


@app.command()
def chart(
    reports: Annotated[list[Path], Argument(exists=True, dir_okay=False, help="Files saved with --json.")],
    output: Annotated[Path, Option("--output", "-o", dir_okay=False, help="A .png, .svg or .pdf file.")],
    title: Annotated[str | None, Option(help="Replaces the default title.")] = None,
) -> None:
    """Draw latency against load from saved reports, each named after its file."""
    from evenvox.bench.chart import draw
    from evenvox.bench.output import load_report

    with _errors_as_messages():
        draw({path.stem: load_report(path) for path in reports}, output, title)


@app.command()
def ablation(
    model: Annotated[str | None, Option(help="The model to serve, as for `evenvox serve`.")] = None,
    device: Annotated[str, Option(help="The device to serve on.")] = "auto",
    seconds: Annotated[float, Option(min=0.1, help="Length of saturation; the lone listener gets half.")] = 6.0,
    in_flight: Annotated[int, Option("--in-flight", "-n", min=1, help="Requests in flight at saturation.")] = 512,
    json_file: JsonFile = None,
) -> None:
    """Start a server four times, adding batching, CUDA graphs and compilation in turn."""
    from evenvox.bench import output
    from evenvox.bench.ablation import ablate

    steps = []
    with _errors_as_messages():
        for step in ablate(["--device", device, *(["--model", model] if model else [])], seconds, in_flight):
            steps.append(step)
            output.print_progress(f"{step.name}: {step.saturation.times_real_time:,.1f}× real time")
            output.save_json(steps, json_file)
    output.print_table("ablation", [step.row() for step in steps])


@app.command()
def piper_tts(
    sentences: Annotated[int, Option(min=1, help="Sentences that each side speaks.")] = 20,
    seed: Seed = 0,
    json_file: JsonFile = None,
) -> None:
    """Compare a server on the CPU with the piper-tts package, sentence by sentence."""
    from evenvox.bench import output
    from evenvox.bench.piper_tts import compare

    with _errors_as_messages():
        comparison = compare(sentences, seed)
        output.print_table(f"{sentences} sentences, {comparison.voice}", comparison.rows())
        output.save_json(comparison, json_file)


@app.command()
def chattts(
    folder: Annotated[Path, Argument(exists=True, file_okay=False, help="The folder that holds asset/.")],
    threads: Annotated[str, Option(help="Bursts to run with a thread for each request.")] = "1,5",
    batches: Annotated[str, Option(help="Bursts to run as one batch.")] = "5,32,512",
    codes: Annotated[int, Option(min=1, help="The length of each request.")] = 188,
    json_file: JsonFile = None,
) -> None:
    """Time the chattts package, to set beside `burst` and `saturate` on the same machine."""
    from evenvox.bench import output
    from evenvox.bench.chattts import Peer

    with _errors_as_messages():
        bursts = [[int(level) for level in _levels(text)] for text in (threads, batches)]
        runs = list(Peer(folder, codes).runs(*bursts))
        output.print_table(f"{codes} codes a request", [run.row() for run in runs])
        output.save_json(runs, json_file)


@app.command()
def kokoro(
    threads: Annotated[str, Option(help="Numbers of requests in flight, each on a thread of its own.")] = "1,5",
    sentences: Annotated[int, Option(min=1, help="Sentences to speak at each.")] = 30,
    json_file: JsonFile = None,
) -> None:
    """Time the kokoro package's model on random weights, to set beside a server with --seeded-weights."""
    from evenvox.bench import output
    from evenvox.bench.kokoro import Peer

    with _errors_as_messages():
        counts = [int(level) for level in _levels(threads)]
        runs = list(Peer(sentences).runs(counts))
        output.print_table(f"{sentences} sentences", [run.row() for run in runs])
        output.save_json(runs, json_file)
