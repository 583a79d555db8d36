"""A child process: `worker INDEX` or `front-end INDEX`."""

import gc
import signal
import socket
import threading

from evenvox.engine.processes.companion import run_briefed
from evenvox.server.supervisor.plan import Plan, Post


def main(briefing: tuple[Plan, Post, list[int], bool]) -> None:
    plan, post, descriptors, is_replacement = briefing
    plan.share_metrics(post)
    from evenvox.engine import metrics
    from evenvox.server.logs import configure_logging

    configure_logging(plan.settings.json_logs)
    metrics.RESTARTS.labels(post.role).inc(is_replacement)
    if post.role == "worker":
        _work(plan, post.index)
    else:
        from evenvox.server.web.front_end import serve

        serve(plan, post.index, *(socket.socket(fileno=each) for each in descriptors))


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
    run_briefed(tuple[Plan, Post, list[int], bool], main)
