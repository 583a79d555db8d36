"""A child process: `worker INDEX` or `front-end INDEX HTTP_FD [WYOMING_FD]`.

The plan comes on standard input, with whether it replaces another.
"""

import gc
import logging
import os
import signal
import socket
import sys
import threading

import msgspec

from evenvox.engine.errors import SetupError
from evenvox.server.supervisor.plan import Plan, Post


def main(role: str, index: str, *descriptors: str) -> None:
    if not (briefing := sys.stdin.buffer.readline()):
        return  # the parent died as it started us
    plan, is_replacement = msgspec.json.decode(briefing, type=tuple[Plan, bool])
    post = msgspec.convert({"role": role, "index": int(index)}, Post)
    try:
        plan.share_metrics(post)
        from evenvox.engine import metrics
        from evenvox.server.logs import configure_logging

        configure_logging(plan.settings.json_logs)
        metrics.RESTARTS.labels(role).inc(is_replacement)
        if role == "worker":
            _work(plan, post.index)
        else:
            from evenvox.server.web.front_end import serve

            serve(plan, post.index, *(socket.socket(fileno=int(each)) for each in descriptors))
    except Exception as error:
        cause = str(error)
        if not isinstance(error, SetupError | OSError):
            logging.getLogger("evenvox").exception("%s failed", post)
            cause = f"{type(error).__name__}: {error}"
        plan.last_words(post).write_text(cause.partition("\n")[0], errors="replace")
        os._exit(1)  # an orderly exit would wait for the device, which may be what failed


def _work(plan: Plan, index: int) -> None:
    # systemd signals every process of a service, and streams that are draining still need their worker.
    signal.signal(signal.SIGTERM, lambda *_: None)

    from evenvox.engine.models import open_card
    from evenvox.engine.worker.loop import Worker

    worker = Worker([open_card(source) for source in plan.settings.models], plan.settings.workers[index], str(index))
    gc.freeze()  # a collection that walked torch's objects would stall every stream
    beats = plan.beats("worker")

    def beat() -> None:
        beats[index] += 1

    worker.serve(plan.addresses[index], threading.Event(), beat)


if __name__ == "__main__":
    main(*sys.argv[1:])
