"""An outbox over a real socket, to a stand-in for a front end."""

import time
import weakref

import numpy as np
import pytest
import zmq

from evenvox.engine.messages import Audio, Done, report_from
from evenvox.engine.worker import outbox as module
from evenvox.engine.worker.outbox import Outbox

pytestmark = pytest.mark.timeout(30)

SAMPLES, REPORTS = 500_000, 8


@pytest.fixture
def sockets(tmp_path):
    """The front end takes in next to nothing before it is read, so the rest waits in the worker."""
    context = zmq.Context.instance()
    with context.socket(zmq.ROUTER) as worker, context.socket(zmq.DEALER) as front_end:
        worker.sndhwm, worker.router_mandatory, worker.linger = 0, 1, 0
        front_end.rcvhwm, front_end.identity = 1, b"front"
        worker.bind(f"ipc://{tmp_path}/w")
        front_end.connect(f"ipc://{tmp_path}/w")
        front_end.send(b"")
        worker.recv_multipart()
        yield worker, front_end


def report(number, samples):
    return [(1, Audio.of(samples)), (2, Audio(b"ab")), (2, Audio(bytes([number]) * 70_000)), (2, Done())]


def send_reports(outbox):
    """Returns a weak reference to the longest audio of each."""
    arrays = [np.full(SAMPLES, number, np.int16) for number in range(REPORTS)]
    for number, samples in enumerate(arrays):
        outbox.send(b"front", report(number, samples))
    return [weakref.ref(samples) for samples in arrays]


@pytest.mark.parametrize("can_lend", [True, False])
def test_audio_is_kept_until_it_has_gone_out_and_is_then_freed(sockets, monkeypatch, can_lend):
    assert module._send_const
    if not can_lend:
        monkeypatch.setattr(module, "_send_const", None)
    worker, front_end = sockets
    outbox = Outbox(worker, pytest.fail)
    sent = send_reports(outbox)
    outbox.recall_loans(0.0)
    for number in range(REPORTS):
        assert sent[-1]() is not None or number > REPORTS / 2
        assert report_from(front_end.recv) == report(number, np.full(SAMPLES, number, np.int16))
    if can_lend:
        assert report_from(front_end.recv) == []
    while any(samples() is not None for samples in sent):
        time.sleep(0.01)


def test_a_front_end_that_has_gone_is_reported_and_its_audio_is_freed(sockets):
    (worker, front_end), gone = sockets, []
    outbox = Outbox(worker, gone.append)
    sent = send_reports(outbox)
    front_end.close(linger=0)
    while not gone or any(samples() is not None for samples in sent):
        worker.poll(10)
        outbox.send(b"front", [(1, Done())])
        outbox.recall_loans(time.monotonic())
    assert set(gone) == {b"front"}
