import json
from typing import Annotated

import typer

from evenvox.server.commands.common import errors_as_one_line


def voices(
    contains: Annotated[str, typer.Argument(help="Only the names that contain this, such as en_GB.")] = "",
    url: Annotated[str | None, typer.Option(envvar="EVENVOX_URL", help="List a running server's voices.")] = None,
) -> None:
    """List the Piper voices that can be fetched, or the voices of a running server."""
    from evenvox.clients import Client, EvenvoxError

    with errors_as_one_line(EvenvoxError):
        if url:
            with Client(url) as client:
                lines = client.voices()
        else:
            lines = _hub_voices()
    for line in lines:
        if contains.lower() in line.lower():
            typer.echo(line)


def _hub_voices() -> list[str]:
    from evenvox.engine.models.piper.store import download

    lines = []
    for name, voice in sorted(json.loads(download("voices.json").read_bytes()).items()):
        language = f"{voice['language']['name_english']} ({voice['language']['country_english']})"
        megabytes = sum(file["size_bytes"] for file in voice["files"].values()) / 1e6
        speakers = f"  {voice['num_speakers']} speakers" if voice["num_speakers"] > 1 else ""
        lines.append(f"piper:{name:<42}{language:<44}{megabytes:4.0f} MB{speakers}")
    return lines
