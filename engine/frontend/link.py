"""One front end's socket to one worker."""

import asyncio
import logging
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import msgspec
import zmq
import zmq.asyncio

from evenvox.engine.messages import Command, Hello, Report, report_from

log = logging.getLogger(__name__)

RECONNECT_SECONDS = 0.05
EVENTS, POLLIN = int(zmq.EVENTS), int(zmq.POLLIN)  # pyzmq's enumerations are slow to combine
SOCKET_OPTIONS = {
    zmq.SNDHWM: 0,
    zmq.RCVHWM: 0,
    zmq.LINGER: 0,
    zmq.RECONNECT_IVL: int(1000 * RECONNECT_SECONDS),
    # A process that is stuck in a GPU's driver keeps its sockets open even when killed. ZeroMQ's own thread answers
    # these pings, so a worker that is only busy is not dropped.
    zmq.HEARTBEAT_IVL: 2_000,
    zmq.HEARTBEAT_TIMEOUT: 10_000,
    zmq.HANDSHAKE_IVL: 0,  # or each attempt on an unloaded worker would leave a dead connection at its door
}


class Link:
    """Greets whichever process holds the address. Each gets a new socket, so none is sent what another was."""

    _socket: zmq.Socket[bytes]
    _broken: asyncio.Future[None]

    def __init__(self, address: str, on_report: Callable[[Report], None], on_loss: Callable[[], None]) -> None:
        self._address, self._on_report, self._on_loss = address, on_report, on_loss
        self._following = asyncio.create_task(self._follow())

    def send(self, command: Command) -> None:
        """Only between the worker's `Ready` and its loss."""
        self._socket.send(msgspec.msgpack.encode(command))  # has no high-water mark, so is done at once
        if self._has_report():  # its descriptor signals only news, which a send may have taken in
            asyncio.get_running_loop().call_soon(self._read)

    def close(self) -> None:
        self._following.cancel()

    async def _follow(self) -> None:
        """An error on this side counts as a loss too, so that no segment is left waiting on a link that is deaf."""
        while True:
            with _errors_logged():
                await self._converse()
            with _errors_logged():
                self._on_loss()
            await asyncio.sleep(RECONNECT_SECONDS)

    async def _converse(self) -> None:
        """Until the worker disconnects."""
        context: zmq.Context[zmq.Socket[bytes]] = zmq.Context.instance()
        loop, events_address = asyncio.get_running_loop(), f"inproc://link-{uuid.uuid4()}"
        with zmq.asyncio.Socket(context, zmq.PAIR) as events, context.socket(zmq.DEALER) as self._socket:
            for option, value in SOCKET_OPTIONS.items():
                self._socket.setsockopt(option, value)
            self._socket.monitor(events_address, zmq.EVENT_DISCONNECTED)
            events.connect(events_address)
            self._socket.connect(self._address)
            self._broken = loop.create_future()
            self.send(Hello())
            loop.add_reader(self._socket.fileno(), self._read)  # an awaited `recv` takes several times as long
            ends = self._broken, asyncio.ensure_future(events.recv_multipart())
            try:
                ended, _ = await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
                ended.pop().result()
            finally:
                for end in ends:
                    end.cancel()
                loop.remove_reader(self._socket.fileno())
                self._socket.disable_monitor()

    def _has_report(self) -> bool:
        return bool(int(self._socket.getsockopt(EVENTS)) & POLLIN)

    def _read(self) -> None:
        try:
            while not self._broken.done() and self._has_report():
                self._on_report(report_from(self._socket.recv))
        except Exception as error:
            self._broken.set_exception(error)


@contextmanager
def _errors_logged() -> Iterator[None]:
    try:
        yield
    except Exception:
        log.exception("The link to a worker failed, and will be made again")
