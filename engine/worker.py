"""A worker owns one device and every model, and speaks the segments that front ends send it."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Sequence

import msgspec
import zmq

from evenvox.engine import metrics
from evenvox.engine.batcher import Batcher
from evenvox.engine.messages import Cancel, Command, Event, Hello, Ready, Report, Segment
from evenvox.engine.models.card import Card
from evenvox.engine.runtime import Runtime
from evenvox.engine.tuning import Tuning

log = logging.getLogger(__name__)

IDLE_POLL_MS = 200
MAX_COMMANDS_PER_TURN = 256  # so that a flood of them cannot keep the device waiting


class Worker:
    def __init__(self, cards: Sequence[Card], tuning: Tuning, name: str = "0") -> None:
        """Loads and warms up the models."""
        started = time.monotonic()
        runtime = Runtime(tuning)
        models = {card.id: card.load(runtime) for card in sorted(cards, key=lambda card: card.takes_spare_memory)}
        runtime.end_warm_up()
        log.info("Worker %s warmed up in %.1f s on %s", name, time.monotonic() - started, runtime)
        self._batcher = Batcher(models, self._emit, tuning.batching)
        self._on_gpu = runtime.on_gpu
        self._reports: defaultdict[bytes, Report] = defaultdict(list)
        self._decoder = msgspec.msgpack.Decoder(Command)
        self._segments_taken = metrics.SEGMENTS.labels(name)

    def serve(self, address: str, stop: threading.Event) -> None:
        socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.ROUTER)
        with socket:
            socket.setsockopt(zmq.SNDHWM, 0)  # never drop audio; front ends bound what they ask for
            socket.setsockopt(zmq.LINGER, 0)
            socket.bind(address)
            batcher, held = self._batcher, 0
            while not stop.is_set():
                # While a GPU is busy this spins: a sleep would be longer than a batch.
                if not held:
                    socket.poll(IDLE_POLL_MS)
                self._receive(socket)
                batcher.collect()
                if not self._on_gpu:  # there a launch lasts the whole batch, so what is ready goes out first
                    self._send(socket)
                batcher.launch()
                self._send(socket)
                if held != len(batcher):
                    held = len(batcher)
                    metrics.ACTIVE_SEGMENTS.set(held)

    def _receive(self, socket: zmq.Socket[bytes]) -> None:
        for _ in range(MAX_COMMANDS_PER_TURN):
            if not int(socket.getsockopt(zmq.EVENTS)) & int(zmq.POLLIN):
                return
            front_end = socket.recv()
            match self._decoder.decode(socket.recv()):
                case Segment() as segment:
                    self._segments_taken.inc()
                    self._batcher.submit((front_end, segment.id), segment)
                case Cancel(id=segment_id):
                    self._batcher.cancel((front_end, segment_id))
                case Hello():
                    self._emit((front_end, 0), Ready())

    def _emit(self, key: tuple[bytes, int], event: Event) -> None:
        front_end, segment_id = key
        self._reports[front_end].append((segment_id, event))

    def _send(self, socket: zmq.Socket[bytes]) -> None:
        while self._reports:
            front_end, report = self._reports.popitem()
            socket.send(front_end, zmq.SNDMORE)
            socket.send(msgspec.msgpack.encode(report), copy=False)
