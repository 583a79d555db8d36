"""A link over a real socket, to a stand-in for the worker."""

import asyncio

import msgspec
import pytest
import zmq
import zmq.asyncio

from evenvox.engine.frontend.link import Link
from evenvox.engine.messages import Audio, Done, Hello, frames_of

pytestmark = pytest.mark.timeout(30)

GREETING = msgspec.msgpack.encode(Hello())
REPORT = [(1, Audio(b"ab" * 50_000)), (2, Audio(b"cd")), (2, Audio(b"ef" * 40_000)), (1, Done())]


def worker_at(address):
    socket = zmq.asyncio.Socket(zmq.Context.instance(), zmq.ROUTER)
    socket.setsockopt(zmq.LINGER, 0)
    socket.bind(address)
    return socket


@pytest.mark.parametrize("fault", ["disconnect", "garbage", "error_in_listener", "error_in_listener_and_in_loss"])
def test_whatever_breaks_a_link_is_told_as_a_loss_and_the_link_is_made_again(tmp_path, fault):
    address, heard = f"ipc://{tmp_path}/w", asyncio.Queue()

    def on_report(report):
        heard.put_nowait(report or 1 / 0)

    def on_loss():
        heard.put_nowait("lost")
        assert not fault.endswith("loss")

    async def converse():
        link, worker = Link(address, on_report, on_loss), worker_at(address)
        first, greeting = await worker.recv_multipart()
        if fault == "disconnect":
            worker.close()
        else:
            await worker.send_multipart([first, b"\xc1" if fault == "garbage" else msgspec.msgpack.encode([])])
        assert await heard.get() == "lost"
        with worker_at(address) if worker.closed else worker as worker:
            second, again = await worker.recv_multipart()
            await worker.send_multipart([second, *frames_of(REPORT)])
            assert (greeting, again, await heard.get()) == (GREETING, GREETING, REPORT)
            link.close()

    asyncio.run(converse())
