"""The commands of the four load patterns, and their chart."""

import inspect
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from evenvox.bench.cli.common import (
    DEFAULT_URL,
    ApiKey,
    Device,
    JsonFile,
    Processes,
    Seed,
    Timeout,
    Url,
    WyomingPort,
    errors_as_messages,
    parse_levels,
)
from evenvox.bench.errors import BenchError
from evenvox.bench.load.apis import Api
from evenvox.bench.load.inputs import Input, Script
from evenvox.bench.load.target import Options, Target

if TYPE_CHECKING:
    from evenvox.bench.load.patterns import Pattern

Levels = Annotated[str, Option("--levels", "-n", help="Levels to run one after another, separated by commas.")]
Seconds = Annotated[float, Option(min=0.1, help="How long each level sends requests.")]

Plan = Sequence[Sequence[tuple["Pattern", Options]]]
"""Levels, each of one or more patterns that run at once, with options of their own."""

_MIX = re.compile(r"(?P<model>[^=]+)=(?P<count>[1-9][0-9]*)(,(?P<options>.+))?")


@dataclass(frozen=True, kw_only=True)
class Shared:
    """The options of all four patterns."""

    url: Url = DEFAULT_URL
    api: Annotated[Api, Option(help="The interface. openai works on any server that has it.")] = Api.WEBSOCKET
    input: Annotated[Input, Option(help="The kind of text.")] = Input.SENTENCE
    model: Annotated[str | None, Option(help="Model to ask for, or to load with --api in-process.")] = None
    voice: Annotated[list[str] | None, Option(help="Voice to ask for. Repeat it for voices in turn.")] = None
    sample_rate: Annotated[int | None, Option(min=1, help="Rate to ask for.")] = None
    options: Annotated[str, Option(help="More request options, as a JSON object.")] = "{}"
    api_key: ApiKey = None
    wyoming_port: WyomingPort = None
    device: Device = "auto"
    timeout: Timeout = 30.0
    processes: Processes = None
    seed: Seed = 0
    json_file: JsonFile = None
    chart: Annotated[Path | None, Option(dir_okay=False, help="Draw latency against load here.")] = None

    def target(self, own_options: Options) -> Target:
        named = {"model": self.model, "voice": self.voice[0] if self.voice else None, "sample_rate": self.sample_rate}
        options = _json_object(self.options, "--options")
        options |= {name: value for name, value in named.items() if value is not None} | own_options
        return Target(self.url, self.api, options, self.api_key, self.timeout, self.wyoming_port, self.device)


def _json_object(text: str, what: str) -> Options:
    try:
        return {**json.loads(text)}
    except (ValueError, TypeError):
        raise BenchError(f'{what} must be a JSON object, such as {{"speed": 1.2}}') from None


def _pattern_command(make_plan: Callable[..., Plan]) -> Callable[..., None]:
    """A command that takes its own options and the shared ones, and runs the plan that it returns."""
    own = inspect.signature(make_plan).parameters

    def command(**values: Any) -> None:
        with errors_as_messages():
            plan = make_plan(**{name: values.pop(name) for name in own})
            _run(plan, Shared(**values))

    parameters = [*own.values(), *inspect.signature(Shared).parameters.values()]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    command.__name__, command.__doc__ = make_plan.__name__, make_plan.__doc__
    return command


def _run(plan: Plan, shared: Shared) -> None:
    from evenvox.bench.load.generator import measure_levels
    from evenvox.bench.load.worker import Load
    from evenvox.bench.report import output
    from evenvox.bench.report.results import Report

    if shared.chart and len(plan[0]) > 1:
        raise BenchError("--chart draws one model at several levels, so it cannot draw a --mix")
    voices = shared.voice or []
    script = Script(shared.input, shared.seed, tuple({"voice": each} for each in voices) if voices[1:] else ({},))
    levels = [[Load(shared.target(options), pattern, script) for pattern, options in level] for level in plan]
    pattern, options = levels[0][0].pattern, shared.target(plan[0][0][1] if len(plan[0]) == 1 else {}).options
    report = Report(pattern.name, pattern.level_name, shared.url, shared.api, options, shared.seed, [])
    for result in measure_levels(levels, shared.processes):
        report.results.append(result)
        first_audio = output.milliseconds(result.first_audio_ms, "p95") or "-"
        level = f"{output.level_of(result)} {report.level_name}"
        output.print_progress(f"{level}: p95 first audio {first_audio} ms, {result.times_real_time:,.1f}×")
        output.save_json(report, shared.json_file)  # After each level, so that an interrupted run keeps what it has.
    output.print_report(report)
    if shared.chart:
        from evenvox.bench.report.chart import draw

        draw({report.url: report}, shared.chart)


@_pattern_command
def burst(
    levels: Levels = "1,5,32",
    seconds: Annotated[float, Option(min=0, help="Repeat each burst until this much time has passed.")] = 0.0,
) -> Plan:
    """N requests at one instant."""
    from evenvox.bench.load.patterns import Burst

    return [[(Burst(level, seconds), {})] for level in parse_levels(levels)]


@_pattern_command
def listeners(
    levels: Annotated[
        str | None, Option("--levels", "-n", help="Levels to run one after another.", show_default="1,16,64")
    ] = None,
    mix: Annotated[
        list[str] | None, Option(help="MODEL=COUNT or MODEL=COUNT,{options}. Repeat it for models to run at once.")
    ] = None,
    seconds: Annotated[float, Option(min=0.1, help="How long each level goes on after its ramp.")] = 20.0,
    ramp_seconds: Annotated[float, Option(min=0, help="About how long a request plays. It spreads the starts.")] = 5.0,
    min_requests: Annotated[int, Option(min=0, help="Go on until this many requests are measured.")] = 200,
) -> Plan:
    """N listeners, who each play a sentence in real time and then ask for the next."""
    from evenvox.bench.load.patterns import Listeners

    if mix and levels:
        raise BenchError("--mix gives each model's count, so leave out --levels")
    counts = [list(map(_parse_mix, mix))] if mix else [[(level, {})] for level in parse_levels(levels or "1,16,64")]
    return [[(Listeners(count, seconds, ramp_seconds, min_requests), own) for count, own in level] for level in counts]


def _parse_mix(text: str) -> tuple[float, Options]:
    if not (found := _MIX.fullmatch(text)):
        raise BenchError(f"""--mix takes kokoro=512 or 'chattts=256,{{"max_tokens": 188}}', not {text!r}""")
    options = _json_object(found["options"] or "{}", "What follows a count in --mix")
    return int(found["count"]), options | {"model": found["model"]}


@_pattern_command
def arrivals(levels: Levels = "1,10", seconds: Seconds = 20.0) -> Plan:
    """Poisson arrivals at N requests a second, whatever the server does."""
    from evenvox.bench.load.patterns import Arrivals

    return [[(Arrivals(level, seconds), {})] for level in parse_levels(levels, float)]


@_pattern_command
def saturate(levels: Levels = "64", seconds: Seconds = 10.0) -> Plan:
    """N requests in flight, each replaced as soon as it ends."""
    from evenvox.bench.load.patterns import Saturate

    return [[(Saturate(level, seconds), {})] for level in parse_levels(levels)]


def chart(
    reports: Annotated[list[Path], Argument(exists=True, dir_okay=False, help="Files saved with --json.")],
    output: Annotated[Path, Option("--output", "-o", dir_okay=False, help="A .png, .svg or .pdf file.")],
    title: Annotated[str | None, Option(help="Replaces the default title.")] = None,
) -> None:
    """Draw latency against load from saved reports, each named after its file."""
    from evenvox.bench.report.chart import draw
    from evenvox.bench.report.output import load_report

    with errors_as_messages():
        draw({path.stem: load_report(path) for path in reports}, output, title)
