"""Makes posts, and fills the first while the models are prepared. It imports little, to be early."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from evenvox.engine.processes.post import Post, Role
from evenvox.engine.processes.shared import Table
from evenvox.engine.worker.recruit import Recruit
from evenvox.server.logs import configure_logging


def new_post(role: Role, index: int, json_logs: bool) -> Post:
    log_setup = f"{configure_logging.__module__}:{configure_logging.__name__}"
    return Post(role, index, Table.create("beats", (1,)), os.memfd_create("tally"), log_setup, json_logs)


@contextmanager
def early_workers(count: int, json_logs: bool) -> Iterator[list[Recruit]]:
    """Those that are still in the list when the block ends are dismissed."""
    recruits: list[Recruit] = []
    try:
        recruits.extend(Recruit(new_post("worker", index, json_logs)) for index in range(count))
        yield recruits
    finally:
        for recruit in recruits:
            recruit.dismiss()
