"""`evenvox bench matrix`."""

from collections.abc import Collection
from typing import Annotated

from typer import Exit, Option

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
)
from evenvox.bench.errors import BenchError
from evenvox.bench.load.inputs import BOOK_WORDS, Input
from evenvox.bench.load.target import Target


def matrix(
    url: Url = DEFAULT_URL,
    models: Annotated[str | None, Option(help="Ids, and `all` for their voices mixed.", show_default="each")] = None,
    interfaces: Annotated[
        str | None, Option(help="Any of --api's, say and say-url.", show_default="all; for books, three")
    ] = None,
    inputs: Annotated[str, Option(help=f"Any of {', '.join(Input)}.")] = "word,run-on,markdown,ssml,tenth,book",
    voices: Annotated[str, Option(help="One voice, or mixed voices and speeds.")] = "one,mixed",
    seconds: Annotated[float, Option(min=0.1, help="Of saturation in each cell; a lone caller gets a quarter.")] = 1.0,
    min_requests: Annotated[int, Option(min=1, help="The fewest that the lone caller makes.")] = 3,
    in_flight: Annotated[int, Option("--in-flight", "-n", min=1, help="Requests in flight at saturation.")] = 512,
    book_words: Annotated[int, Option(min=10, max=150_000, help="The book's length.")] = BOOK_WORDS,
    book_seconds: Annotated[float, Option(min=0.1, help="A book is cut off after this long.")] = 30.0,
    local: Annotated[
        list[str] | None, Option(help="A model for in-process and say to load, as for `evenvox serve`. Repeatable.")
    ] = None,
    device: Device = "auto",
    wyoming_port: WyomingPort = None,
    server_pid: Annotated[int | None, Option(min=1, help="Of `evenvox serve`, to report a book's memory.")] = None,
    api_key: ApiKey = None,
    timeout: Timeout = 30.0,
    processes: Processes = None,
    seed: Seed = 0,
    json_file: JsonFile = None,
) -> None:
    """Every model through every interface, against the native socket. Lists are separated by commas."""
    from evenvox.bench.matrix import INTERFACES, VOICES, Matrix, Settings, find_models, print_cells, progress_line
    from evenvox.bench.report import output

    with errors_as_messages():
        target = Target(url, api_key=api_key, timeout_seconds=timeout, wyoming_port=wyoming_port, device=device)
        settings = Settings(
            target=target,
            interfaces=_chosen(interfaces, INTERFACES, "--interfaces") if interfaces else None,
            inputs=[Input(name) for name in _chosen(inputs, list(Input), "--inputs")],
            voices=_chosen(voices, VOICES, "--voices"),
            seconds=seconds,
            min_requests=min_requests,
            in_flight=in_flight,
            book_words=book_words,
            book_seconds=book_seconds,
            server_pid=server_pid,
            processes=processes,
            seed=seed,
        )
        served = find_models(target, local or [])
        cells = []
        for cell in Matrix(settings).run([served[name] for name in _chosen(models, served, "--models")]):
            cells.append(cell)
            output.print_progress(progress_line(cell))
            output.save_json(cells, json_file)
    print_cells(cells)
    if any(cell.error for cell in cells):
        raise Exit(1)


def _chosen(text: str | None, allowed: Collection[str], option: str) -> list[str]:
    names = list(dict.fromkeys(text.split(",") if text else allowed))
    for name in names:
        if name not in allowed:
            raise BenchError(f"{option} takes any of {', '.join(allowed)}, not {name!r}")
    return names
