"""`POST /v1/text`: what would be spoken, without speaking it."""

import asyncio

import msgspec
from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field, StrictBool

from evenvox.engine.errors import SpeechError
from evenvox.engine.frontend.cast import Cast, Role
from evenvox.engine.frontend.catalog import next_sentence
from evenvox.engine.models.common.phrasing import PhonemeNarrator
from evenvox.engine.text import Sentence
from evenvox.server.web.connections.callers import Caller
from evenvox.server.web.connections.errors import documented_errors
from evenvox.server.web.connections.requests import TextRequest, documented_body, read_text_request

router = APIRouter()


class ReadingRequest(TextRequest):
    phonemes: StrictBool = Field(False, description="true to get each word's phonemes too, or false")


class WordPhonemes(BaseModel):
    text: str
    phonemes: str


class Sentences(BaseModel):
    sentences: list[str]
    words: list[WordPhonemes] = Field([], description="only with `phonemes`")


@router.post(
    "/v1/text",
    openapi_extra=documented_body(ReadingRequest),
    response_model=Sentences,
    responses={status: documented_errors()[status] for status in (400, 401, 403, 404, 408, 413)},
)
async def read_text(request: Request) -> Response:
    """The sentences that `input` becomes, with numbers and symbols written out as words."""
    body, caller = await read_text_request(request, ReadingRequest), Caller.of(request)
    cast, text = Cast.open(caller.catalog, body)
    text.push(body.input)
    text.flush()
    sentences, words = [], []
    while sentence := next_sentence(text):
        if sentence.text:
            sentences.append(sentence.text)
            role = cast.role(sentence.direction)
            if role.card.is_installed or body.phonemes:  # a voice that is only offered refuses everything
                _check_sayable(sentence, role)
            if body.phonemes:
                pronounced = _phoneme_narrator(role).pronounced(sentence)
                words += [{"text": word, "phonemes": phonemes} for word, phonemes in pronounced]
        caller.activity += 1
        await asyncio.sleep(0)  # a book must not hold up other connections
    caller.log(caller.id, "finished", model=cast.lead.card.id, characters=len(body.input))
    answer = {"sentences": sentences, "words": words} if body.phonemes else {"sentences": sentences}
    return Response(msgspec.json.encode(answer), media_type="application/json", headers={"X-Request-Id": caller.id})


def _check_sayable(sentence: Sentence, role: Role) -> None:
    """Phonemes take most of the time, and any plain ASCII has them."""
    if sentence.pronunciations or not (sentence.text.isascii() and isinstance(role.narrator, PhonemeNarrator)):
        role.narrator.phrases(sentence)


def _phoneme_narrator(role: Role) -> PhonemeNarrator:
    if not isinstance(role.narrator, PhonemeNarrator):
        message = f"phonemes cannot be shown for {role.card.id}, which reads none"
        raise SpeechError("invalid_request", message, "phonemes")
    return role.narrator
