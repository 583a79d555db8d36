import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evenvox.engine.errors import SetupError
from evenvox.engine.models import DEFAULT_SPEC
from evenvox.server.commands.common import LexiconFile, VoicesFolder, errors_as_one_line, read_lexicon

if TYPE_CHECKING:
    from evenvox.clients import Client

# About nine hours of speech. A GPU finishes less than that before it would have repaid the wait for the compiler.
WORTH_COMPILING_CHARS = 500_000


def say(
    context: typer.Context,
    text: Annotated[str | None, typer.Argument(help="What to say, unless it comes from -i or a pipe.")] = None,
    inputs: Annotated[
        list[Path], typer.Option("--input", "-i", help="A text or Markdown file, or - for standard input. Repeatable.")
    ] = [],  # noqa: B006
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="A .wav, .flac, .mp3, .ogg, .opus, .aac or .pcm file, or - for WAV on standard output.",
            show_default="a new .wav file here",
        ),
    ] = None,
    subtitles: Annotated[Path | None, typer.Option(help="Also write this .srt or .vtt file.")] = None,
    encoding: Annotated[str, typer.Option(envvar="EVENVOX_ENCODING", help="The input's encoding.")] = "UTF-8",
    model: Annotated[
        list[str], typer.Option(envvar="EVENVOX_MODEL", help="family:name or family:path, to run without a server.")
    ] = [DEFAULT_SPEC],  # noqa: B006
    voices: VoicesFolder = None,
    device: Annotated[str, typer.Option(envvar="EVENVOX_DEVICE", help="auto, cpu or cuda:N.")] = "auto",
    compile: Annotated[
        bool | None,
        typer.Option(envvar="EVENVOX_COMPILE", help="Compile the model, on a GPU.", show_default="for a long text"),
    ] = None,
    url: Annotated[str | None, typer.Option(envvar="EVENVOX_URL", help="Use a running server instead.")] = None,
    api_key: Annotated[str | None, typer.Option(envvar="EVENVOX_API_KEY", help="That server's key.")] = None,
    voice: Annotated[str | None, typer.Option(envvar="EVENVOX_VOICE", show_default="the first")] = None,
    speed: Annotated[float, typer.Option(envvar="EVENVOX_SPEED", help="From 0.25 to 4.")] = 1.0,
    seed: Annotated[int | None, typer.Option(envvar="EVENVOX_SEED", help="Makes the audio repeatable.")] = None,
    language: Annotated[str | None, typer.Option(envvar="EVENVOX_LANGUAGE", show_default="the voice's")] = None,
    sample_rate: Annotated[int | None, typer.Option(envvar="EVENVOX_SAMPLE_RATE", show_default="the voice's")] = None,
    lexicon: LexiconFile = None,
    normalize: Annotated[
        bool, typer.Option(envvar="EVENVOX_NORMALIZE", help="Drop markup and write out numbers.")
    ] = True,
) -> None:
    """Speak a sentence or a whole book into a file."""
    from evenvox.clients import EvenvoxError
    from evenvox.engine.options import Options, validated
    from evenvox.server.commands.say.recording import record
    from evenvox.server.commands.say.source import read_texts
    from evenvox.server.commands.say.targets import Targets

    with errors_as_one_line(EvenvoxError), _unwinding_on(signal.SIGTERM, signal.SIGHUP):
        options = {
            "voice": voice,
            "speed": speed,
            "seed": seed,
            "language": language,
            "sample_rate": sample_rate,
            "normalize": normalize,
        }
        validated(Options, options)  # now, rather than after a model has loaded
        url = _server_to_use(context, url)
        targets = Targets.checked(output, subtitles, inputs, sample_rate)
        texts, respellings = read_texts(text, inputs, encoding), read_lexicon(lexicon)
        if url:
            with _client(url, api_key) as client:
                report = record(client, texts, options | {"lexicon": respellings}, targets)
        else:
            from evenvox.engine import Synthesizer

            compile = sum(map(len, texts)) >= WORTH_COMPILING_CHARS if compile is None else compile
            with Synthesizer(*model, device=device, voices=voices, lexicon=respellings, compile=compile) as synthesizer:
                report = record(synthesizer, texts, options, targets)
    report += [f"{path} is empty." for path, read in zip(inputs, texts, strict=False) if not read.strip()]
    for line in report:
        typer.echo(line, err=True)


def _server_to_use(context: typer.Context, url: str | None) -> str | None:
    """What is typed wins over the environment, which may also hold the settings of `evenvox serve`."""

    def is_typed(name: str) -> bool:
        source = context.get_parameter_source(name)
        return source is not None and source.name == "COMMANDLINE"

    local = next(filter(is_typed, ("model", "voices", "device")), None)
    if local and is_typed("url"):
        raise SetupError(f"--{local} is for speaking without a server; with --url, choose a --voice of the server")
    return None if local else url


def _client(url: str, api_key: str | None) -> "Client":
    from evenvox.clients import Client

    try:
        return Client(url, api_key)
    except ValueError as error:
        raise SetupError(str(error)) from None


@contextmanager
def _unwinding_on(*numbers: signal.Signals) -> Iterator[None]:
    """Makes these signals exit through every `finally`, as Ctrl-C does. One that `nohup` ignores stays ignored."""
    fatal = [number for number in numbers if signal.getsignal(number) is signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
