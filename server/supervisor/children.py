"""Keeps a server's child processes alive. It knows nothing of ports or signals."""

import logging
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Self

from prometheus_client.multiprocess import mark_process_dead

from evenvox.engine.errors import SetupError
from evenvox.engine.processes.companion import Companion, kill_group
from evenvox.engine.processes.janitor import Janitor
from evenvox.server.supervisor.plan import Plan, Post
from evenvox.server.supervisor.pulse import Pulse

log = logging.getLogger(__name__)

TEND_SECONDS = 0.2
MAX_BACKOFF_SECONDS = 30.0
STEADY_SECONDS = 60.0  # a process that has served this long was not in a crash loop
EXIT_SECONDS = 5.0


class Child:
    """The process that holds a post, and its successors."""

    def __init__(self, plan: Plan, post: Post, descriptors: Sequence[int]) -> None:
        self.post = post
        self.process: Companion | None = None
        self._plan, self._descriptors, self._beats = plan, descriptors, plan.beats(post.role)
        self._ready_at: float | None = None
        self._has_served = self._hung = self._dismissed = False
        self._start_at = self._backoff_seconds = 0.0

    @property
    def is_ready(self) -> bool:
        return bool(self._beats[self.post.index])

    def is_due(self, now: float) -> bool:
        return not self.process and not self._dismissed and now >= self._start_at

    def start(self, now: float) -> None:
        """The process does nothing until it is briefed."""
        role, index = self.post.role, str(self.post.index)
        self.process = Companion("evenvox.server.supervisor.child", role, index, descriptors=self._descriptors)
        self._pulse, self._ready_at, self._hung = Pulse(self.process.pid, now), None, False

    def brief(self) -> None:
        assert self.process
        self.process.tell((self._plan, self.post, self._descriptors, self._has_served))

    def watch(self, now: float) -> None:
        if not self.process:
            return
        if self.is_ready and self._ready_at is None:
            self._ready_at, self._has_served = now, True
        if self.process.has_ended():
            self._on_end(self.process, now)
        elif not self._hung and self._pulse.has_stopped(int(self._beats[self.post.index]), now):
            self._hung = True
            kill_group(self.process.pid)

    def dismiss(self) -> None:
        """Ask it to finish, and start no successor."""
        self._dismissed = True
        if self.process:
            self.process.terminate()

    def _on_end(self, process: Companion, now: float) -> None:
        last_words, self.process = process.last_words(), None
        cause = "it hung" if self._hung else last_words
        self._clear_post()
        if self._dismissed:
            return
        if not self._has_served:
            raise SetupError(f"{self.post} could not start: {cause}")
        if self._ready_at is not None and now - self._ready_at > STEADY_SECONDS:
            self._backoff_seconds = 0.0
        log.error("Replacing %s in %g s: %s", self.post, self._backoff_seconds, cause)
        self._start_at = now + self._backoff_seconds
        self._backoff_seconds = min(max(2 * self._backoff_seconds, 1), MAX_BACKOFF_SECONDS)

    def _clear_post(self) -> None:
        mark_process_dead(str(self.post), self._plan.folder)
        self._beats[self.post.index] = 0
        if self.post.role == "front-end":
            self._plan.board()[self.post.index] = 0


class Children:
    """The plan's workers, and a front end for each item of `front_ends`, which lists the descriptors to pass it.

    Call `tend` every `TEND_SECONDS`. Leaving the block kills them and removes the plan's folder, as does our own death.
    """

    def __init__(self, plan: Plan, front_ends: Sequence[Sequence[int]] = ()) -> None:
        self._janitor = Janitor(plan.folder)
        self.workers = [Child(plan, Post("worker", index), ()) for index in range(len(plan.settings.workers))]
        self.front_ends = [Child(plan, Post("front-end", index), each) for index, each in enumerate(front_ends)]
        self._all = self.workers + self.front_ends

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        processes = self._processes()
        for process in processes:
            kill_group(process.pid)
        give_up_at = time.monotonic() + EXIT_SECONDS
        for process in processes:
            with suppress(subprocess.TimeoutExpired):  # not even SIGKILL ends one that is stuck in a driver
                process.kill(give_up_at - time.monotonic())
            process.socket.close()
        self._tell_janitor()
        self._janitor.__exit__()

    @property
    def are_ready(self) -> bool:
        return all(child.is_ready for child in self._all)

    @property
    def pids(self) -> list[int]:
        return [process.pid for process in (self._janitor.process, *self._processes())]

    def tend(self) -> None:
        """Start those that are due, and kill those that hang. Raises a `SetupError` if one ends before ever serving."""
        now = time.monotonic()
        for child in self._all:
            child.watch(now)
        due = [child for child in self._all if child.is_due(now)]
        for child in due:
            child.start(now)
        self._tell_janitor()
        for child in due:
            child.brief()

    def _processes(self) -> list[Companion]:
        return [child.process for child in self._all if child.process]

    def _tell_janitor(self) -> None:
        self._janitor.watch([process.pid for process in self._processes() if not process.has_ended()])
