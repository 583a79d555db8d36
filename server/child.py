"""A child of the supervisor: `worker INDEX` or `front-end INDEX HTTP_FD [WYOMING_FD]`.

The plan comes on standard input.
"""

import gc
import logging
import os
import shutil
import socket
import sys
import threading

import msgspec

from evenvox.engine.errors import SetupError
from evenvox.server.logs import configure_logging
from evenvox.server.plan import Plan


def main(role: str, index: str, *descriptors: str) -> None:
    plan = msgspec.json.decode(sys.stdin.buffer.readline(), type=Plan)
    configure_logging(plan.settings.json_logs)
    threading.Thread(target=_exit_with_parent, args=(plan,), daemon=True).start()
    try:
        if role == "worker":
            _work(plan, int(index))
        else:
            from evenvox.server.front_end import serve

            serve(plan, int(index), *(socket.socket(fileno=int(each)) for each in descriptors))
    except SetupError as error:
        logging.getLogger("evenvox").error("%s", error)
        sys.exit(1)


def _work(plan: Plan, index: int) -> None:
    from evenvox.engine.models import open_card
    from evenvox.engine.worker import Worker

    worker = Worker([open_card(source) for source in plan.settings.models], plan.settings.workers[index], str(index))
    gc.freeze()  # a collection that walked torch's objects would stall every stream
    worker.serve(plan.addresses[index], threading.Event())


def _exit_with_parent(plan: Plan) -> None:
    """The pipe closes even if the supervisor is killed outright."""
    os.read(sys.stdin.fileno(), 1)
    shutil.rmtree(plan.folder, ignore_errors=True)
    os._exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
