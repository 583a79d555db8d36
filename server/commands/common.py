"""Options and error reporting that several commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from evenvox.engine.errors import SetupError, SpeechError

LexiconFile = Annotated[
    Path | None,
    typer.Option("--lexicon", envvar="EVENVOX_LEXICON", help="A JSON object of words and their respellings."),
]
VoicesFolder = Annotated[
    str | None,
    typer.Option("--voices", envvar="EVENVOX_VOICES", help="A folder of your own voices."),
]


def is_typed(context: typer.Context, name: str) -> bool:
    """Whether an option was on the command line, and not in the environment."""
    source = context.get_parameter_source(name)
    return source is not None and source.name == "COMMANDLINE"


@contextmanager
def errors_as_one_line(*more: type[Exception]) -> Iterator[None]:
    expected: tuple[type[Exception], ...] = (SetupError, SpeechError, OSError, *more)
    try:
        yield
    except expected as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(1) from None


def read_lexicon(path: Path | None) -> dict[str, str]:
    import msgspec

    try:
        return msgspec.json.decode(path.read_text("utf-8-sig"), type=dict[str, str]) if path else {}
    except (msgspec.DecodeError, UnicodeError) as error:
        raise SetupError(f'{path} must be a UTF-8 JSON object such as {{"nginx": "engine x"}}: {error}') from error
