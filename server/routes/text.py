"""`POST /v1/text`: what would be spoken, without speaking it."""

import asyncio

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from evenvox.engine.frontend.catalog import next_sentence
from evenvox.server.web.connections.callers import Caller
from evenvox.server.web.connections.errors import documented_errors
from evenvox.server.web.connections.requests import TextRequest, documented_body, read_text_request

router = APIRouter()


class Sentences(BaseModel):
    sentences: list[str]


@router.post(
    "/v1/text",
    openapi_extra=documented_body(TextRequest),
    responses={status: documented_errors()[status] for status in (400, 401, 403, 404, 408, 413)},
)
async def read_text(request: Request, response: Response) -> Sentences:
    """The sentences that `input` becomes, with numbers and symbols written out as words."""
    body, caller = await read_text_request(request, TextRequest), Caller.of(request)
    card, _, text = caller.catalog.open(body)
    text.push(body.input)
    text.flush()
    sentences = []
    while sentence := next_sentence(text):
        if sentence.text:
            sentences.append(sentence.text)
        caller.activity += 1
        await asyncio.sleep(0)  # a book must not hold up other connections
    response.headers["X-Request-Id"] = caller.id
    caller.log(caller.id, "finished", model=card.id, characters=len(body.input))
    return Sentences(sentences=sentences)
