"""`POST /v1/text`: what would be spoken, without speaking it."""

import asyncio

from fastapi import APIRouter, Request
from pydantic import Field

from evenvox.engine.catalog import next_sentence
from evenvox.engine.errors import SpeechError
from evenvox.engine.options import Options, check_length, validated
from evenvox.server.service import Service, documented_body, read_object

router = APIRouter()


class TextRequest(Options):
    input: str = Field(description="a string with the text to read")


@router.post("/v1/text", openapi_extra=documented_body(TextRequest))
async def read_text(request: Request) -> dict[str, list[str]]:
    """The sentences that `input` becomes, with numbers and symbols written out as words."""
    body, catalog = validated(TextRequest, await read_object(request)), Service.of(request).catalog
    check_length(len(body.input))
    if not body.input.strip():
        raise SpeechError("invalid_request", "input must not be blank", "input")
    text = catalog.text_stream(catalog.choose(body)[0], body)
    text.push(body.input)
    text.flush()
    sentences = []
    while sentence := next_sentence(text):
        if sentence.text:
            sentences.append(sentence.text)
        await asyncio.sleep(0)  # a book must not hold up other connections
    return {"sentences": sentences}
