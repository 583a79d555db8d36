"""Errors over HTTP, in OpenAI's shape."""

from typing import Any

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse, Response
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from evenvox.engine.errors import Code, SpeechError

STATUSES: dict[Code, int] = {
    "invalid_request": 400,
    "unauthorized": 401,
    "unknown_model": 404,
    "unknown_voice": 404,
    "too_large": 413,
    "internal": 500,
    "overloaded": 503,
}


def error_body(error: SpeechError) -> dict[str, Any]:
    kind = "server_error" if STATUSES[error.code] >= 500 else "invalid_request_error"
    # The engine calls the text `text`; over HTTP it is `input`.
    param = "input" if error.param == "text" else error.param
    return {"message": error.message, "type": kind, "param": param, "code": error.code}


def install(app: FastAPI) -> None:
    @app.exception_handler(SpeechError)
    async def refuse(_: Request, error: SpeechError) -> Response:
        headers = {"Retry-After": "1"} if error.code == "overloaded" else None
        return JSONResponse({"error": error_body(error)}, STATUSES[error.code], headers)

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
