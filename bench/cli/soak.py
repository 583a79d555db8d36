"""The command that looks for leaks."""

from typing import Annotated

from typer import Option

from evenvox.bench.cli.common import JsonFile, errors_as_messages
from evenvox.bench.errors import BenchError


def soak(
    requests: Annotated[int, Option(min=1, help="Requests after the warm-up, which adds a fifth.")] = 10_000,
    model: Annotated[str | None, Option(help="The model to serve, as for `evenvox serve`.")] = None,
    device: Annotated[str, Option(help="The device to serve on.")] = "auto",
    in_flight: Annotated[int, Option("--in-flight", "-n", min=1, help="Requests in flight.")] = 16,
    seed: Annotated[int, Option(help="Chooses what each caller does.")] = 0,
    json_file: JsonFile = None,
) -> None:
    """Start a server, send it callers who disconnect, cancel and stall, and check that it keeps nothing of them."""
    from evenvox.bench.load.launch import launch
    from evenvox.bench.report import output
    from evenvox.bench.soak.leaks import look_for_leaks

    with errors_as_messages():
        with launch(["--device", device, *(["--model", model] if model else [])]) as server:
            findings = look_for_leaks(server, requests, in_flight, seed)
        output.print_table("soak", [findings.row()])
        output.save_json(findings, json_file)
        if problems := findings.problems():
            raise BenchError("; ".join(problems))
