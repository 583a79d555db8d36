"""Keeps a server's child processes alive. It knows nothing of ports or signals."""

import logging
import math
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Self

from msgspec.structs import replace

from evenvox.engine.errors import SetupError
from evenvox.engine.processes.companion import Companion, kill_group
from evenvox.engine.processes.janitor import Janitor
from evenvox.engine.processes.post import Post
from evenvox.engine.processes.rest import Rest
from evenvox.engine.voices.librarian import Librarian
from evenvox.engine.voices.shelf import Shelf
from evenvox.engine.worker.process import WorkerBriefing
from evenvox.engine.worker.recruit import Recruit
from evenvox.server.supervisor.plan import Plan
from evenvox.server.supervisor.pulse import Pulse
from evenvox.server.supervisor.unloading import Unloader
from evenvox.server.web.process import FrontEndBriefing

log = logging.getLogger(__name__)

TEND_SECONDS = 0.2
MAX_BACKOFF_SECONDS = 30.0
STEADY_SECONDS = 60.0  # a process that has served this long was not in a crash loop
EXIT_SECONDS = 5.0


class Child:
    """The process that holds a post, and its successors."""

    def __init__(self, post: Post, briefing: WorkerBriefing | FrontEndBriefing, recruit: Recruit | None = None) -> None:
        self.post, self._recruit = post, recruit
        self.process: Companion | None = None
        self._briefing, self._beats = briefing, post.beats.map()
        self._ready_at: float | None = None
        self._has_served = self._hung = self._dismissed = self._is_unloading = self.is_excused = False
        self._start_at = self._backoff_seconds = 0.0

    @property
    def is_ready(self) -> bool:
        return bool(self._beats[0]) and not self._is_unloading

    def is_due(self, now: float) -> bool:
        return not self.process and not self._dismissed and now >= self._start_at

    def start(self, now: float) -> None:
        """The process does nothing until it is briefed."""
        self.process, self._recruit = self._recruit.process if self._recruit else self._briefing.start(), None
        self._pulse, self._ready_at, self._hung = Pulse(self.process.pid, now), None, False

    def brief(self, shelf: Shelf) -> None:
        assert self.process
        briefing = replace(self._briefing, is_replacement=self._has_served and not self.is_excused)
        self.process.tell(replace(briefing, sources=shelf.sources) if self.post.role == "worker" else briefing)

    def watch(self, now: float) -> None:
        if not self.process:
            return
        if self.is_ready and self._ready_at is None:
            self._ready_at, self._has_served = now, True
        if self.process.has_ended():
            self._on_end(self.process, now)
        elif not self._hung and self._pulse.has_stopped(int(self._beats[0]), now):
            self._hung = True
            kill_group(self.process.pid)

    def dismiss(self) -> None:
        """Ask it to finish, and start no successor."""
        self._dismissed = True
        if self.process:
            self.process.send_signal(signal.SIGTERM)

    @contextmanager
    def paused(self) -> Iterator[None]:
        assert self.process
        self.process.send_signal(signal.SIGSTOP)
        yield
        self.process.send_signal(signal.SIGCONT)

    def unload(self) -> None:
        """End it, as no fault. Its successor waits for `wake`."""
        assert self.process
        self._is_unloading = self.is_excused = True
        self._start_at, self._backoff_seconds = math.inf, 0.0
        kill_group(self.process.pid)

    def wake(self) -> None:
        self._start_at = 0.0

    def _on_end(self, process: Companion, now: float) -> None:
        last_words, self.process = process.last_words(), None
        cause = "it hung" if self._hung else last_words
        self.post.vacate()
        if isinstance(self._briefing, FrontEndBriefing):
            self._briefing.plan.board.map()[self.post.index] = 0
            Rest.of(self._briefing.plan.rest.map()).forget(self.post.index)
        if self._dismissed or self._is_unloading:
            self._is_unloading = False
            return
        self.is_excused = False
        if not self._has_served:
            raise SetupError(f"{self.post} could not start: {cause}")
        if self._ready_at is not None and now - self._ready_at > STEADY_SECONDS:
            self._backoff_seconds = 0.0
        log.error("Replacing %s in %g s: %s", self.post, self._backoff_seconds, cause)
        self._start_at = now + self._backoff_seconds
        self._backoff_seconds = min(max(2 * self._backoff_seconds, 1), MAX_BACKOFF_SECONDS)


class Children:
    """The plan's workers, and a front end for each item of `listeners`, which holds its ports' descriptors.

    Call `tend` every `TEND_SECONDS`. Leaving the block kills them, as does our own death.
    """

    def __init__(self, plan: Plan, listeners: Sequence[list[int]] = (), recruits: list[Recruit] | None = None) -> None:
        """It takes the plan's `recruits` out of their list."""
        self._janitor = Janitor()
        self._librarian = Librarian(plan.noticeboard, plan.settings.max_fetched_bytes)
        self.workers = [
            Child(post, WorkerBriefing([], tuning, door, post), recruits.pop(0) if recruits else None)
            for post, tuning, door in zip(plan.workers, plan.settings.workers, plan.doors, strict=True)
        ]
        self.front_ends = [
            Child(plan.front_ends[index], FrontEndBriefing(plan, index, each)) for index, each in enumerate(listeners)
        ]
        self._all = self.workers + self.front_ends
        unload_seconds = plan.settings.unload_seconds or math.inf
        self._unloader = Unloader(unload_seconds, self.workers, Rest.of(plan.rest.map()), plan.board.map())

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
        self._librarian.tend(now)
        self._unloader.tend(now)
        due = [child for child in self._all if child.is_due(now)]
        for child in due:
            child.start(now)
        self._tell_janitor()
        for child in due:
            child.brief(self._librarian.shelf)

    def _processes(self) -> list[Companion]:
        return [child.process for child in self._all if child.process] + self._librarian.children

    def _tell_janitor(self) -> None:
        self._janitor.watch([process.pid for process in self._processes() if not process.has_ended()])
