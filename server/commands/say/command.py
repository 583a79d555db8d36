import logging
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from evenvox.engine.errors import SetupError
from evenvox.engine.models import DEFAULT_SPEC
from evenvox.server.commands.common import LexiconFile, VoicesFolder, errors_as_one_line, is_typed, read_lexicon

LONG_TEXT_CHARS = 1_000  # a minute of speech, from which a run can be resumed


def say(
    context: typer.Context,
    text: Annotated[str | None, typer.Argument(help="What to say, unless it comes from -i or a pipe.")] = None,
    inputs: Annotated[
        list[Path],
        typer.Option("--input", "-i", help="A text, Markdown or EPUB file, or - for standard input. Repeatable."),
    ] = [],  # noqa: B006
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            help="A .wav, .flac, .mp3, .m4b, .m4a, .ogg, .opus, .aac or .pcm file; a folder/ for a file a chapter; "
            "or - for WAV on standard output.",
            metavar="PATH",
            show_default="a new .wav file here, or .m4b for an EPUB",
        ),
    ] = None,
    extension: Annotated[
        str | None, typer.Option("--format", help="The extension of a folder's files.", show_default="mp3")
    ] = None,
    bitrate: Annotated[str | None, typer.Option(help="Of MP3, AAC or Opus, such as 64k.")] = None,
    subtitles: Annotated[
        Path | None, typer.Option(help="Also write this .srt or .vtt file. With a folder, just srt or vtt.")
    ] = None,
    encoding: Annotated[str, typer.Option(envvar="EVENVOX_ENCODING", help="The input's encoding.")] = "UTF-8",
    model: Annotated[
        list[str],
        typer.Option(
            envvar="EVENVOX_MODEL",
            help="family:name or family:path, to run without a server.",
            show_default=f"that of --voice, or {DEFAULT_SPEC}",
        ),
    ] = [],  # noqa: B006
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
    volume: Annotated[float | None, typer.Option(envvar="EVENVOX_VOLUME", help="A factor, from 0 to 10.")] = None,
    seed: Annotated[int | None, typer.Option(envvar="EVENVOX_SEED", help="Makes the audio repeatable.")] = None,
    language: Annotated[str | None, typer.Option(envvar="EVENVOX_LANGUAGE", show_default="the voice's")] = None,
    sample_rate: Annotated[int | None, typer.Option(envvar="EVENVOX_SAMPLE_RATE", show_default="the voice's")] = None,
    lexicon: LexiconFile = None,
    normalize: Annotated[
        bool, typer.Option(envvar="EVENVOX_NORMALIZE", help="Drop markup and write out numbers.")
    ] = True,
    block_chars: Annotated[
        int | None,
        typer.Option(
            envvar="EVENVOX_BLOCK_CHARS",
            min=100,
            help="About how much text goes into one request, which is what an interruption loses.",
            show_default="by the model and device",
        ),
    ] = None,
) -> None:
    """Speak a sentence or a whole book into a file."""
    from evenvox.engine.worker.recruit import head_start

    if not url:
        context.with_resource(head_start())  # torch is then imported beside all that follows

    from evenvox.clients import EvenvoxError
    from evenvox.engine.options import Options, validated
    from evenvox.server.commands.directory.finding import model_for
    from evenvox.server.commands.say import checkpoints, plan, speakers
    from evenvox.server.commands.say.recording import record
    from evenvox.server.commands.say.source import read_books
    from evenvox.server.commands.say.targets import Targets

    # Its threads print a traceback if a socket is closed while audio still comes, as on Ctrl-C with a busy server.
    logging.getLogger("websockets").addHandler(logging.NullHandler())
    tell = partial(typer.echo, err=True)
    unwinding = _unwinding_on(signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    with errors_as_one_line(EvenvoxError), unwinding, ExitStack() as stack:
        options: dict[str, Any] = {
            "voice": voice,
            "speed": speed,
            "volume": volume,
            "seed": seed,
            "language": language,
            "sample_rate": sample_rate,
            "normalize": normalize,
        }
        validated(Options, options)  # now, rather than after a model has loaded
        url = _server_to_use(context, url)
        if not (url or model):
            model = [model_for(voice, voices)]
        targets = Targets.checked(output, subtitles, inputs, sample_rate, bitrate, extension)
        books, respellings = read_books(text, inputs, encoding, normalize=normalize), read_lexicon(lexicon)
        chars = sum(book.chars for book in books)
        titles, work_folder = plan.titles(books), targets.work_folder if chars > LONG_TEXT_CHARS else None
        if chars > LONG_TEXT_CHARS:
            options["seed"] = seed or 0  # so that a run that is resumed gives what an unbroken one would
        stack.enter_context(targets.prepared(titles, inputs))
        if work_folder:
            stack.enter_context(checkpoints.claimed(work_folder, targets.audio_path, tell))
            targets.remove_leftovers(titles)
        if url:
            speaker = stack.enter_context(speakers.server_at(url, api_key, chars))
            options["lexicon"] = respellings
        else:
            speaker = stack.enter_context(speakers.loaded(model, voices, device, compile, respellings, chars))
        record(speaker, books, options, targets, tell, block_chars=block_chars, work_folder=work_folder)
    for book in books:
        for remark in book.remarks:
            tell(remark)


def _server_to_use(context: typer.Context, url: str | None) -> str | None:
    """What is typed wins over the environment, which may also hold the settings of `evenvox serve`."""
    local = next(filter(partial(is_typed, context), ("model", "voices", "device")), None)
    if local and is_typed(context, "url"):
        raise SetupError(f"--{local} is for speaking without a server; with --url, choose a --voice of the server")
    return None if local else url


@contextmanager
def _unwinding_on(*numbers: signal.Signals) -> Iterator[None]:
    """Makes these signals exit through every `finally`. One that `nohup` or a shell ignores stays ignored."""
    usual = (signal.SIG_DFL, signal.default_int_handler)
    handlers = {number: handler for number in numbers if (handler := signal.getsignal(number)) in usual}
    statuses: list[int] = []

    def stop(number: int, _: object) -> None:
        statuses.append(128 + number)
        sys.exit(statuses[0])

    for number in handlers:
        signal.signal(number, stop)
    try:
        yield
    except Exception:
        if statuses:  # a library that was stopped in the middle of a call may fail as it is closed
            sys.exit(statuses[0])
        raise
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
