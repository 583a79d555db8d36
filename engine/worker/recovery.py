"""Finds the segments that make a batch fail, so that the others go on."""

import logging
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from evenvox.engine.errors import SpeechError
from evenvox.engine.messages import Failed
from evenvox.engine.stage import Stage
from evenvox.engine.worker.jobs import Job

Result = TypeVar("Result")

log = logging.getLogger(__name__)


def attempt(stage: Stage[Any, Any], call: Callable[..., Result], *arguments: Any) -> Result | Failed:
    """The error is not kept, since its traceback would hold the batch's tensors."""
    try:
        return call(*arguments)
    except Exception as error:
        log.exception("A batch failed in stage %s", stage.name)
        return failure_of(error)


def failure_of(error: BaseException) -> Failed:
    return Failed(error.message if isinstance(error, SpeechError) else f"synthesis failed with {type(error).__name__}")


def retry_in_halves(
    stage: Stage[Any, Any],
    jobs: list[Job],
    failure: Failed,
    ask_again: Callable[[Stage[Any, Any], list[Job]], list[Job]],
) -> Iterator[tuple[Job, Any]]:
    """Each job of a failed batch with its output, or with `Failed` if it fails alone."""
    stage.lane.wait()
    if len(jobs) == 1:
        yield jobs[0], failure
        return
    if stage.repeats:
        jobs = ask_again(stage, jobs)
    for half in filter(None, (jobs[: len(jobs) // 2], jobs[len(jobs) // 2 :])):
        size = len(half) if stage.repeats else sum(job.awaits.size for job in half)
        outputs = attempt(stage, stage.run, [job.awaits.input for job in half], stage.buckets.fit(size))
        if isinstance(outputs, Failed):
            yield from retry_in_halves(stage, half, outputs, ask_again)
        else:
            yield from zip(half, [None] * len(half) if stage.repeats else outputs, strict=True)
