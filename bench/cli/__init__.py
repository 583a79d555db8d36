"""`evenvox bench`. Each command imports what it needs, so that `--help` answers at once."""

import typer

from evenvox.bench.cli.comparisons import ablation, chattts, cpu, kokoro, piper_tts, qwen3_tts
from evenvox.bench.cli.loads import arrivals, burst, chart, listeners, saturate
from evenvox.bench.cli.matrix import matrix
from evenvox.bench.cli.memory import memory
from evenvox.bench.cli.ready import ready
from evenvox.bench.cli.soak import soak
from evenvox.bench.cli.tokens import tokens

app = typer.Typer(
    help="Measure a speech server under load.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    burst,
    listeners,
    arrivals,
    saturate,
    chart,
    matrix,
    soak,
    memory,
    tokens,
    ablation,
    piper_tts,
    cpu,
    chattts,
    kokoro,
    qwen3_tts,
):
    app.command()(command)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(ready)
