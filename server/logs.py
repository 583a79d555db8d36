import asyncio
import logging


def configure_logging(json_logs: bool = False) -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("evenvox").setLevel(logging.INFO)
    logging.getLogger("uvicorn.error").addFilter(_is_no_cancellation)


def _is_no_cancellation(record: logging.LogRecord) -> bool:
    """At shutdown, uvicorn would print a traceback for every reply that it cuts short."""
    return not (record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError))
