"""The log's two formats. Neither shows an exception's message, which may quote a user's text."""

import asyncio
import logging
import os
import time
import traceback
from collections.abc import Iterator, Mapping
from functools import lru_cache

import msgspec


def configure_logging(json_logs: bool = False) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(Formatter(json_logs))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.captureWarnings(json_logs)
    logging.getLogger("evenvox").setLevel(logging.INFO)
    logging.getLogger("uvicorn.error").addFilter(_is_no_cancellation)


def format_line(as_json: bool, at: float, level: str, message: str, fields: Mapping[str, object]) -> str:
    clock, stamp = _times(int(at))
    if as_json:
        line = {"time": f"{stamp}.{int(at % 1 * 1000):03}Z", "level": level.lower(), "message": message, **fields}
        return msgspec.json.encode(line).decode()
    return " ".join([clock, level, message, *[f"{name}={value}" for name, value in fields.items()]])


class Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        message = record.getMessage().rstrip().encode(errors="backslashreplace").decode()
        if record.name == "asyncio":  # it goes on to quote a callback's arguments, or a task's exception
            message = message.partition("\n")[0].partition("(")[0]
        trace = "".join(_trace(record.exc_info[1], set())).rstrip() if record.exc_info else ""
        fields = {"traceback": trace} if trace and self._as_json else {}
        line = format_line(self._as_json, record.created, record.levelname, message, fields)
        return f"{line}\n{trace}" if trace and not self._as_json else line


def _trace(error: BaseException | None, seen: set[int]) -> Iterator[str]:
    """Causes first, as Python prints them."""
    if error is None or id(error) in seen:
        return
    seen.add(id(error))
    yield from _trace(error.__cause__ or (None if error.__suppress_context__ else error.__context__), seen)
    for member in error.exceptions if isinstance(error, BaseExceptionGroup) else ():
        yield from _trace(member, seen)
    yield "Traceback (most recent call last):\n"
    yield from traceback.format_tb(error.__traceback__)
    yield f"{type(error).__qualname__}{_machines_words(error)}\n"


def _machines_words(error: BaseException) -> str:
    """What the kernel or the GPU's driver said, which an operator needs and no user wrote."""
    if isinstance(error, OSError) and isinstance(error.errno, int):
        return f": {os.strerror(error.errno)}"
    if isinstance(error, RuntimeError) and str(error).startswith(("CUDA error", "CUDA out of memory")):
        return f": {str(error).splitlines()[0]}"
    return ""


@lru_cache(maxsize=1)
def _times(second: int) -> tuple[str, str]:
    return time.strftime("%H:%M:%S", time.localtime(second)), time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(second))


def _is_no_cancellation(record: logging.LogRecord) -> bool:
    """At shutdown, uvicorn would print a traceback for every reply that it cuts short."""
    return not (record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError))
