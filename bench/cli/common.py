"""Options and error reporting that several commands share."""

import contextlib
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from evenvox.bench.errors import BenchError
from evenvox.server.commands.common import errors_as_one_line

DEFAULT_URL = "http://127.0.0.1:8000"

Url = Annotated[str, Option(help="The server.")]
ApiKey = Annotated[str | None, Option(envvar="EVENVOX_API_KEY", help="Sent as a bearer token.")]
WyomingPort = Annotated[int | None, Option(min=1, max=65535, help="The server's --wyoming-port.")]
Device = Annotated[str, Option(help="Where a model runs that is not the server's: auto, cpu or cuda:N.")]
Timeout = Annotated[float, Option(min=0.1, help="Seconds after which a request counts as an error.")]
Processes = Annotated[int | None, Option(min=1, help="Generator processes. Default: by cores and load.")]
Seed = Annotated[int, Option(help="Chooses the texts and the times of arrivals.")]
JsonFile = Annotated[Path | None, Option("--json", dir_okay=False, help="Save every figure here.")]


errors_as_messages = partial(errors_as_one_line, BenchError)


def parse_levels(text: str, number: Callable[[str], float] = int) -> list[float]:
    with contextlib.suppress(ValueError):
        levels = [number(part) for part in text.split(",")]
        if all(0 < level < math.inf for level in levels):
            return levels
    raise BenchError(f"--levels must be positive numbers separated by commas, such as 1,256,1024, not {text!r}")
