"""The `evenvox` command."""

from typing import Annotated

import typer

from evenvox.engine.processes.environment import tune_environment
from evenvox.server.commands.ray import ray
from evenvox.server.commands.repeats import CommandWithoutRepeats
from evenvox.server.commands.say.command import say
from evenvox.server.commands.serve import serve
from evenvox.server.commands.voices import voices

app = typer.Typer(
    help="Streaming text to speech whose latency stays flat as concurrency grows.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # importing Rich would take a third of the time of `--help`
)
for command in (serve, ray, say, voices):
    # A script may well override one of a server's options by giving it again.
    app.command(cls=CommandWithoutRepeats if command is say else None)(command)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        typer.echo(f"evenvox {version('evenvox')}")
        raise typer.Exit


@app.callback()
def before_any_command(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    tune_environment()


@app.command(add_help_option=False, context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def bench(context: typer.Context) -> None:
    """Measure a speech server under load."""
    from evenvox.bench.cli import app as benchmarks

    benchmarks(context.args, prog_name=context.command_path)
