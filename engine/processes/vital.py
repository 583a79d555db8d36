"""Background tasks without which a process of a server would look well and serve badly."""

import asyncio
import logging
import os
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import Any

log = logging.getLogger(__name__)


@contextmanager
def vital_tasks(*jobs: Coroutine[Any, Any, None]) -> Iterator[None]:
    """Runs them until the block ends. One that raises is logged, and ends the process so that it is replaced."""
    tasks = [asyncio.create_task(job) for job in jobs]
    for task in tasks:
        task.add_done_callback(_exit_if_failed)
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()


def _exit_if_failed(task: asyncio.Task[None]) -> None:
    if not task.cancelled() and (error := task.exception()):
        log.critical("A background task failed, so this process ends", exc_info=error)
        os._exit(1)
