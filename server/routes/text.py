"""`POST /v1/text`: what would be spoken, without speaking it."""

import asyncio

from fastapi import APIRouter, Request
from pydantic import BaseModel

from evenvox.engine.catalog import next_sentence
from evenvox.server.routes.common.errors import documented_errors
from evenvox.server.routes.common.requests import TextRequest, documented_body, read_text_request
from evenvox.server.routes.common.service import Service

router = APIRouter()


class Reading(BaseModel):
    sentences: list[str]


@router.post(
    "/v1/text",
    openapi_extra=documented_body(TextRequest),
    responses={status: documented_errors()[status] for status in (400, 404, 413)},
)
async def read_text(request: Request) -> Reading:
    """The sentences that `input` becomes, with numbers and symbols written out as words."""
    body, catalog = await read_text_request(request, TextRequest), Service.of(request).catalog
    _, _, text = catalog.open(body)
    text.push(body.input)
    text.flush()
    sentences = []
    while sentence := next_sentence(text):
        if sentence.text:
            sentences.append(sentence.text)
        await asyncio.sleep(0)  # a book must not hold up other connections
    return Reading(sentences=sentences)
