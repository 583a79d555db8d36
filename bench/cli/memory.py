"""The command that weighs an idle server."""

from typing import Annotated

from typer import Option

from evenvox.bench.cli.common import JsonFile, errors_as_messages


def memory(
    model: Annotated[str | None, Option(help="The model to serve, as for `evenvox serve`.")] = None,
    device: Annotated[str, Option(help="The device to serve on.")] = "cpu",
    json_file: JsonFile = None,
) -> None:
    """Start a server, have it speak, and add up its memory once it is idle and once it has unloaded."""
    from evenvox.bench.report import output
    from evenvox.bench.soak.footprint import weigh_idle_server

    with errors_as_messages():
        rows = weigh_idle_server(["--device", device, *(["--model", model] if model else [])])
        output.print_table("memory, in MB", rows)
        output.save_json(rows, json_file)
