"""Recordings that clients add to `--voices`, and remove."""

import asyncio
import logging
import shutil
import time
import unicodedata
from collections.abc import AsyncGenerator
from contextlib import suppress
from pathlib import Path
from typing import Literal

import regex
from fastapi import APIRouter, Request
from pydantic import BaseModel
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from evenvox.engine.errors import SpeechError
from evenvox.engine.models.common.checkpoints import printable
from evenvox.engine.models.common.recordings import RECORDINGS, TEXT, encodings_of
from evenvox.engine.models.common.voice_folder import is_kind
from evenvox.engine.processes.companion import Companion
from evenvox.engine.voices import uploading
from evenvox.engine.voices.shelf import Shelf
from evenvox.server.web.connections.callers import Caller
from evenvox.server.web.connections.errors import documented_errors
from evenvox.server.web.connections.requests import read_body

log = logging.getLogger(__name__)
router = APIRouter()
logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # a bad form is for its sender to hear of

PATH = "/v1/audio/voices"
NAME = regex.compile(r"[\p{L}\p{N}](?:[\p{L}\p{M}\p{N} _-]{0,48}[\p{L}\p{M}\p{N}])?")
NAME_RULE = "1 to 50 letters and digits, with spaces, _ or - between them"
MAX_TRANSCRIPT_BYTES, MAX_UNDER_WAY = 16_384, 4
STORING_SECONDS, SERVING_SECONDS = 300, 60
FORM = {
    "type": "object",
    "required": ["name", "audio_sample"],
    "properties": {
        "name": {"type": "string", "description": NAME_RULE},
        "audio_sample": {"type": "string", "format": "binary", "description": "a recording of one speaker"},
        "transcript": {"type": "string", "description": "what is said in it"},
    },
}

_under_way = asyncio.Semaphore(MAX_UNDER_WAY)


class Created(BaseModel):
    id: str
    name: str
    created_at: int
    object: Literal["audio.voice"] = "audio.voice"
    type: Literal["audio_sample"] = "audio_sample"


class Deleted(BaseModel):
    id: str
    object: Literal["audio.voice"] = "audio.voice"
    deleted: bool = True


@router.post(
    PATH,
    openapi_extra={"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": FORM}}}},
    responses=documented_errors(),
)
async def add_voice(request: Request) -> Created:
    """Stores a recording for the models that clone, and answers once it is served. Needs `--allow-voice-uploads`."""
    caller = _permitted(request)
    if _under_way.locked():
        raise SpeechError("overloaded", f"{MAX_UNDER_WAY} uploads are under way already; try again")
    async with _under_way:
        follower = caller.service.front_end.follower
        upload = await _read_upload(request, follower.shelf)
        if any(card.has_voice(upload.name) for card in caller.catalog.cards.values()):
            raise SpeechError("invalid_request", f"the name {upload.name!r} is taken: choose another", "name")
        await _store(upload)
    await _spread(caller, upload.name, is_served=True)
    return Created(id=upload.name, name=upload.name, created_at=int(time.time()))


@router.delete(PATH + "/{voice}", responses=documented_errors())
async def delete_voice(request: Request, voice: str) -> Deleted:
    """Deletes a recording and its transcript. Utterances that use it finish. Needs `--allow-voice-uploads`."""
    caller = _permitted(request)
    if not (files := recordings_on(caller.service.front_end.follower.shelf).get(voice)):
        raise SpeechError("unknown_voice", f"voice {voice[:100]!r} is not a recording in --voices", "voice")
    try:
        await asyncio.to_thread(_delete, files)
    except OSError as error:
        raise _failure("deleted", str(error)) from None
    await _spread(caller, voice, is_served=False)
    return Deleted(id=voice)


def recordings_on(shelf: Shelf) -> dict[str, list[Path]]:
    """Each served recording's files, by its voice. So an id never becomes a path."""
    paths = dict.fromkeys(stamp.path for source in shelf.models for stamp in source.files or ())
    recordings = {printable(path.stem): [path] for path in paths if is_kind(path, *RECORDINGS)}
    for path in (stamp.path for stamp in shelf.seen):
        if is_kind(path, TEXT):
            recordings.get(printable(path.stem), []).append(path)
    return recordings


def _delete(files: list[Path]) -> None:
    """With the recording's encodings, which would be enough to clone its speaker."""
    encodings = []
    with suppress(FileNotFoundError):  # another request has deleted it
        encodings = encodings_of(files[0])
    for path in files:
        path.unlink(missing_ok=True)
    for folder in encodings:
        shutil.rmtree(folder, ignore_errors=True)


def _permitted(request: Request) -> Caller:
    caller = Caller.of(request)
    if not caller.service.allows_uploads:
        raise SpeechError("invalid_request", "this server's voices are fixed: start it with --allow-voice-uploads")
    return caller


async def _read_upload(request: Request, shelf: Shelf) -> uploading.Upload:
    form = await _read_form(request)
    try:
        name, sample, transcript = form.get("name"), form.get("audio_sample"), form.get("transcript", "")
        if not isinstance(name, str) or not NAME.fullmatch(name := unicodedata.normalize("NFC", name)):
            raise SpeechError("invalid_request", f"name must be {NAME_RULE}", "name")
        if not isinstance(sample, UploadFile):
            raise SpeechError("invalid_request", "audio_sample must be a file with a recording", "audio_sample")
        if not isinstance(transcript, str):
            raise SpeechError("invalid_request", "transcript must be a text field, not a file", "transcript")
        return uploading.Upload(str(shelf.folder), shelf.models, name, await sample.read(), transcript.strip())
    finally:
        await form.close()


async def _read_form(request: Request) -> FormData:
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise SpeechError("invalid_request", "the body must be multipart/form-data, with name and audio_sample")
    body = await read_body(request)

    async def pieces() -> AsyncGenerator[bytes, None]:
        for start in range(0, len(body), 2**16):
            yield bytes(body[start : start + 2**16])
            await asyncio.sleep(0)

    parser = MultiPartParser(request.headers, pieces(), max_files=2, max_fields=16, max_part_size=MAX_TRANSCRIPT_BYTES)
    try:
        return await parser.parse()
    except (MultiPartException, ValueError, LookupError) as error:
        raise SpeechError("invalid_request", f"the form cannot be read ({str(error)[:200]})") from None


async def _store(upload: uploading.Upload) -> None:
    child = Companion(uploading.__name__)
    try:
        async with asyncio.timeout(STORING_SECONDS):
            await asyncio.to_thread(child.tell, upload)
            verdict: uploading.Verdict | str = await asyncio.to_thread(child.last_words, uploading.Verdict)
    except TimeoutError:
        verdict = f"it took over {STORING_SECONDS} s"
    finally:
        child.hang_up()
    if isinstance(verdict, str):
        raise _failure("stored", verdict)
    if verdict.refusal:
        raise SpeechError(*verdict.refusal)


async def _spread(caller: Caller, voice: str, *, is_served: bool) -> None:
    """So that the client's next request finds the change, whichever front end it reaches."""
    follower = caller.service.front_end.follower
    try:
        async with asyncio.timeout(SERVING_SECONDS):
            await follower.everywhere(lambda: (voice in recordings_on(follower.shelf)) == is_served)
    except TimeoutError:
        raise SpeechError("internal", "the file was changed, but the server has yet to read its folder again") from None
    caller.log(caller.id, "finished")


def _failure(verb: str, cause: str) -> SpeechError:
    log.error("A recording could not be %s: %s", verb, printable(cause))
    return SpeechError("internal", f"the recording could not be {verb}; the server's log says why")
