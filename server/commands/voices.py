from functools import cache, partial
from typing import TYPE_CHECKING, Annotated

import typer

from evenvox.engine.errors import SetupError, nearest_names
from evenvox.server.commands.common import VoicesFolder, errors_as_one_line, is_typed
from evenvox.server.commands.directory.entry import Entry, is_match

if TYPE_CHECKING:
    from evenvox.engine.models.piper.catalogue import Offer

_tell = partial(typer.echo, err=True)


def voices(
    context: typer.Context,
    terms: Annotated[
        list[str] | None,
        typer.Argument(help="Only those with all of these: a language such as de or en_GB, or any part of a line."),
    ] = None,
    folder: VoicesFolder = None,
    url: Annotated[str | None, typer.Option(envvar="EVENVOX_URL", help="List a running server's voices.")] = None,
) -> None:
    """List every family's voices, or those of a running server."""
    from evenvox.clients import EvenvoxError

    with errors_as_one_line(EvenvoxError):
        if is_typed(context, "folder") and is_typed(context, "url"):
            raise SetupError("--voices is for listing without a server; --url lists the server's own folder")
        if url and not is_typed(context, "folder"):
            lines = [(entry, entry.voice) for entry in _served(url)]
        else:
            lines = [(entry, _line(entry)) for entry in _known(folder)]
    if found := [line for entry, line in lines if all(is_match(term, entry, line) for term in terms or ())]:
        typer.echo("\n".join(found))
    elif terms:
        nearest = nearest_names(terms[0], [entry.voice for entry, _ in lines]) if terms[0][2:] and not terms[1:] else []
        _tell(f"No voice matches {' '.join(terms)!r}" + (f"; did you mean {' or '.join(nearest)}?" if nearest else ""))


def _served(url: str) -> list[Entry]:
    import httpx

    from evenvox.clients.endpoint import Endpoint, voice_ids

    try:
        server = Endpoint(url, None)
    except ValueError as error:
        raise SetupError(str(error)) from None
    with server.connecting():
        reply = httpx.get(server.voices_url, headers=server.headers)
    listed = zip(voice_ids(reply), reply.json()["voices"], strict=True)
    return [Entry("", name, (voice.get("language", ""),)) for name, voice in listed]


def _known(folder: str | None) -> list[Entry]:
    """One in the folder takes the place of its namesake."""
    from evenvox.server.commands.directory.given import given_voices
    from evenvox.server.commands.directory.published import other_voices, piper_voices

    given, problems = given_voices(folder)
    for problem in dict.fromkeys(problems.values()):
        _tell(problem)
    taken = {(entry.family, entry.voice) for entry in given}
    published = [*piper_voices(_catalogue()), *other_voices()]
    return [*(entry for entry in published if (entry.family, entry.voice) not in taken), *given]


def _catalogue() -> "list[Offer]":
    from evenvox.engine.models.piper.store import read_catalogue

    try:
        return read_catalogue()
    except SetupError as error:
        _tell(f"Of Piper's voices, only the installed ones are listed: {error}")
        return []


def _line(entry: Entry) -> str:
    """Its first word is for `--model`."""
    from evenvox.engine.models.common.checkpoints import printable

    name = entry.model if entry.family == "piper" else f"{entry.model} {entry.voice}"
    language = " and ".join(map(_language_name, entry.languages))
    if len(entry.languages) > 2:
        language = f"{_language_name(entry.languages[0])} and {len(entry.languages) - 1} more"
    installed = "installed" if entry.is_installed else "-"
    return printable(f"{name:<40} {language:<29} {entry.quality or '-':<9} {installed:<10} {entry.details}".rstrip())


@cache
def _language_name(tag: str) -> str:
    from babel import Locale

    english, (code, _, region) = Locale("en"), tag.partition("-")
    language, country = english.languages.get(code, code), english.territories.get(region.upper())
    return f"{language} ({country})" if country else str(language)
