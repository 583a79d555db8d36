"""Errors over HTTP, in OpenAI's shape."""

from collections.abc import Mapping
from typing import Any, Literal

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse, Response
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from evenvox.engine.errors import Code, SpeechError
from evenvox.server.routes.common.responses import new_request_id

STATUSES: dict[Code, int] = {
    "invalid_request": 400,
    "unauthorized": 401,
    "unknown_model": 404,
    "unknown_voice": 404,
    "too_large": 413,
    "internal": 500,
    "overloaded": 503,
}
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
    return {
        status: {"model": shape, "description": " or ".join(code for code in STATUSES if STATUSES[code] == status)}
        for status in (400, 404, 413, 500, 503)
    }


def error_body(error: SpeechError, field_names: Mapping[str, str] = FIELD_NAMES) -> dict[str, Any]:
    kind = "server_error" if STATUSES[error.code] >= 500 else "invalid_request_error"
    param = error.param and field_names.get(error.param, error.param)
    return {"message": error.message, "type": kind, "param": param, "code": error.code}


def install(app: FastAPI) -> None:
    @app.exception_handler(SpeechError)
    async def refuse(request: Request, error: SpeechError) -> Response:
        body = error_body(error, getattr(request.state, "field_names", FIELD_NAMES))
        headers = {"X-Request-Id": new_request_id()} | ({"Retry-After": "1"} if error.code == "overloaded" else {})
        return JSONResponse({"error": body}, STATUSES[error.code], headers)

    @app.exception_handler(HTTPException)
    async def no_such_route(request: Request, error: HTTPException) -> Response:
        body = error_body(SpeechError("invalid_request", f"{error.detail}: {request.method} {request.url.path}"))
        return JSONResponse({"error": body}, error.status_code, error.headers)

    @app.exception_handler(Exception)
    async def own_fault(request: Request, error: Exception) -> Response:
        return await refuse(request, SpeechError("internal", f"the request failed with {type(error).__name__}"))

    @app.exception_handler(ClientDisconnect)
    async def nobody_to_answer(_: Request, __: ClientDisconnect) -> Response:
        return Response(status_code=499)
