"""Errors over HTTP, in OpenAI's shape."""

from collections.abc import Mapping
from typing import Any, Literal

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse, Response
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from evenvox.engine.errors import Code, SpeechError
from evenvox.server.web.connections.callers import Caller
from evenvox.server.web.connections.limits import Refusal

STATUSES: dict[Code, int] = {
    "invalid_request": 400,
    "unauthorized": 401,
    "unknown_model": 404,
    "unknown_voice": 404,
    "too_large": 413,
    "internal": 500,
    "overloaded": 503,
}
STATUS_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 408: {"Connection": "close"}}
# What a request calls the engine's fields. A route with other names sets `request.state.field_names`.
FIELD_NAMES = {"text": "input"}


class Error(BaseModel):
    message: str
    type: Literal["invalid_request_error", "server_error"]
    param: str | None = Field(description="the field at fault, if one is")
    code: Code


class ErrorReply(BaseModel):
    error: Error


def documented_errors(shape: type[BaseModel] = ErrorReply) -> dict[int | str, dict[str, Any]]:
    """OpenAPI for the ways in which a request for speech fails."""
    causes = {
        status: " or ".join(code for code in STATUSES if STATUSES[code] == status) for status in STATUSES.values()
    } | {
        401: "unauthorized: the server has an API key, and this is not it",
        403: "unauthorized: the Origin or Host is not allowed",
        408: "invalid_request: the body did not arrive in time",
    }
    by_guard = (401, 403)  # it answers before any route, so always in the usual shape
    return {
        status: {"model": ErrorReply if status in by_guard else shape, "description": causes[status]}
        for status in sorted(causes)
    }


def status_of(error: SpeechError) -> int:
    return error.status if isinstance(error, Refusal) else STATUSES[error.code]


def error_body(error: SpeechError, field_names: Mapping[str, str] = FIELD_NAMES) -> dict[str, Any]:
    kind = "server_error" if STATUSES[error.code] >= 500 else "invalid_request_error"
    param = error.param and field_names.get(error.param, error.param)
    return {"message": error.message, "type": kind, "param": param, "code": error.code}


def error_reply(caller: Caller, error: SpeechError, body: dict[str, Any] | None = None) -> Response:
    """Logs it too. `body` is for a protocol with a shape of its own."""
    status = status_of(error)
    headers = {"X-Request-Id": caller.refuse(error, caller.id)} | STATUS_HEADERS.get(status, {})
    if status == 503:
        headers["Retry-After"] = str(error.retry_seconds)
    return JSONResponse(body or {"error": error_body(error)}, status, headers)


async def refuse(request: Request, error: SpeechError) -> Response:
    """A route whose protocol has a shape of its own sets `request.state.error_shape`, which makes the body."""
    if shape := getattr(request.state, "error_shape", None):
        return error_reply(Caller.of(request), error, shape(error))
    body = error_body(error, getattr(request.state, "field_names", FIELD_NAMES))
    return error_reply(Caller.of(request), error, {"error": body})


async def nobody_to_answer(request: Request, _: ClientDisconnect) -> Response:
    caller = Caller.of(request)
    caller.log(caller.id, "cancelled")
    return Response(status_code=499)


def install(app: FastAPI) -> None:
    app.exception_handler(SpeechError)(refuse)
    app.exception_handler(ClientDisconnect)(nobody_to_answer)

    @app.exception_handler(HTTPException)
    async def no_such_route(request: Request, error: HTTPException) -> Response:
        cause = SpeechError("invalid_request", f"{error.detail}: {request.method} {request.scope['path']}")
        caller = Caller.of(request)
        headers = {"X-Request-Id": caller.refuse(cause, caller.id), **(error.headers or {})}
        return JSONResponse({"error": error_body(cause)}, error.status_code, headers)

    @app.exception_handler(Exception)
    async def own_fault(request: Request, error: Exception) -> Response:
        return await refuse(request, SpeechError("internal", f"the request failed with {type(error).__name__}"))
