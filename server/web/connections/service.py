"""What all the connections of a front end share."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from starlette.requests import HTTPConnection

from evenvox.engine.frontend.front_end import FrontEnd
from evenvox.engine.processes.vital import vital_tasks
from evenvox.server.settings import Settings
from evenvox.server.web.connections.request_log import RequestLog

# Idleness is found by looking at everything this many times within the limit, so that no frame has to reset a timer.
SWEEPS = 10


class Swept(Protocol):
    def end_what_is_idle(self) -> None: ...


class Service:
    def __init__(self, front_end: FrontEnd, settings: Settings) -> None:
        self.front_end, self.limits = front_end, settings.limits
        self.allows_uploads = settings.allows_uploads
        self.device = "cpu" if any(worker.device == "cpu" for worker in settings.workers) else "gpu"
        self.log = RequestLog(settings.json_logs) if settings.log_requests else None
        self.callers: set[Swept] = set()

    @staticmethod
    def of(connection: HTTPConnection) -> "Service":
        service: Service = connection.scope["state"]["service"]
        return service

    @contextmanager
    def running(self) -> Iterator[None]:
        try:
            with vital_tasks(self._sweep()):
                yield
        finally:
            self.front_end.close()
            if self.log:
                self.log.flush()

    async def _sweep(self) -> None:
        while True:
            await asyncio.sleep(self.limits.idle_seconds / SWEEPS)
            for caller in self.callers:
                caller.end_what_is_idle()
