"""The command that times a server's start."""

import re
from typing import Annotated

from typer import Context, Option

from evenvox.bench.cli.common import JsonFile, errors_as_messages


def ready(
    context: Context,
    starts: Annotated[int, Option(min=1, help="The first may find the caches cold.")] = 2,
    json_file: JsonFile = None,
) -> None:
    """Start a server a few times, and time each until it is ready. Other options go to `evenvox serve`."""
    from evenvox.bench.load.launch import launch
    from evenvox.bench.report import output

    with errors_as_messages():
        rows: list[output.Row] = []
        for number in range(1, starts + 1):
            with launch(context.args) as server:
                warm_ups = re.findall(rb"warmed up in ([\d.]+) s", server.log.read_bytes())
            longest = max(map(float, warm_ups))
            rows.append({"start": str(number), "ready": f"{server.ready_seconds:.1f}", "of it, warm-up": f"{longest}"})
            output.save_json(rows, json_file)
        output.print_table("seconds", rows)
