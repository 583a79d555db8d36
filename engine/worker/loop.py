"""A worker owns one device and every model, and speaks the segments that front ends send it."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import msgspec
import zmq

from evenvox.engine import metrics
from evenvox.engine.messages import Command, Segment, Served, frames_of
from evenvox.engine.models.card import Card
from evenvox.engine.processes.tuning import Tuning
from evenvox.engine.runtime import Runtime
from evenvox.engine.worker.departures import Departures
from evenvox.engine.worker.dispatcher import Dispatcher
from evenvox.engine.worker.jobs import Flight
from evenvox.engine.worker.loading import build_late, device_errors_explained, load_models
from evenvox.engine.worker.retiming import Retiming
from evenvox.engine.worker.tidying import Tidying

log = logging.getLogger(__name__)

BEAT_SECONDS = 0.2
LOADING_POLL_MILLISECONDS = 2
GIVE_WAY_SECONDS = 0.0001
STUCK_BEATS = 50  # a GPU's batch takes milliseconds, and a CPU's has ended by the time it is launched
MAX_COMMANDS_PER_TURN = 32  # so that a flood of them keeps neither the device nor a listener waiting
# As plain integers, since pyzmq's enumerations are slow to compare and combine.
EVENTS, POLLIN, NOBLOCK, SNDMORE = int(zmq.EVENTS), int(zmq.POLLIN), int(zmq.NOBLOCK), int(zmq.SNDMORE)


class Worker:
    def __init__(self, cards: Sequence[Card], tuning: Tuning, name: str = "0") -> None:
        """Loads and warms up the models."""
        started = time.monotonic()
        with device_errors_explained(tuning.device):
            runtime = Runtime(tuning)
            models = load_models(cards, runtime)
            runtime.end_warm_up()
        log.info("Worker %s warmed up in %.1f s on %s", name, time.monotonic() - started, runtime)
        self._dispatcher = Dispatcher(models, tuning.batching, time.monotonic, partial(build_late, runtime))
        self._batcher = self._dispatcher.batcher
        self._retiming = Retiming(self._batcher.models, time.monotonic())
        self._on_gpu, self._tidying = runtime.on_gpu, Tidying(time.monotonic())
        self._departures = Departures(cards, self._batcher, runtime.residents, runtime.on_gpu)
        self._beats_running: dict[Flight, int] = {}
        self._decoder = msgspec.msgpack.Decoder(Command)
        self._segments_taken = metrics.SEGMENTS.labels(name)

    def serve(self, address: str, stop: threading.Event, beat: Callable[[], None] = lambda: None) -> None:
        """`beat` is called several times a second while the loop turns. Raises if the device is lost."""
        socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.ROUTER)
        with socket, metrics.WORKERS_READY.track_inprogress():
            socket.setsockopt(zmq.SNDHWM, 0)  # never drop audio; front ends bound what they ask for
            socket.setsockopt(zmq.RCVHWM, 0)  # or pings would wait behind unread commands
            socket.setsockopt(zmq.ROUTER_MANDATORY, 1)
            socket.setsockopt(zmq.LINGER, 0)
            socket.bind(address)
            batcher, latecomers, held, beat_at = self._batcher, self._dispatcher.latecomers, 0, 0.0
            while not stop.is_set():
                if (now := time.monotonic()) >= beat_at:
                    beat_at = now + BEAT_SECONDS
                    self._check_device()
                    self._dispatcher.tell_any_change_of_pace()
                    beat()
                # While a GPU is busy this spins: a sleep would be longer than a batch.
                if not held and not socket.poll(int(1000 * BEAT_SECONDS)):
                    self._use_idle_time(socket)
                elif not batcher.has_work:  # spinning would keep the interpreter from the thread that loads
                    socket.poll(LOADING_POLL_MILLISECONDS)
                elif batcher.is_loading or latecomers.building:  # or that thread would wait at every operation
                    time.sleep(GIVE_WAY_SECONDS)
                self._receive(socket)
                if latecomers.building:
                    self._dispatcher.welcome_latecomers()
                batcher.collect()
                self._send(socket)  # first, since a launch takes far longer
                batcher.launch()
                if held != (holding := len(batcher) + len(latecomers.waiting)):
                    held = holding
                    metrics.ACTIVE_SEGMENTS.set(held)

    def _check_device(self) -> None:
        """It counts beats and not seconds, so that time spent compiling or suspended is not held against a batch."""
        self._beats_running = {flight: self._beats_running.get(flight, 0) + 1 for flight in self._batcher.running()}
        for flight, beats in self._beats_running.items():
            if beats > STUCK_BEATS:
                raise TimeoutError(f"the device never finished a batch of stage {flight.stage.name}")

    def _use_idle_time(self, socket: zmq.Socket[bytes]) -> None:
        self._batcher.rest()
        if not self._dispatcher.latecomers.building and self._departures.see_off(time.monotonic()):
            self._tidying.note_use(time.monotonic())
        if not self._on_gpu:
            self._tidying.while_idle(time.monotonic())
        until = time.monotonic() + BEAT_SECONDS
        while (now := time.monotonic()) < until and self._retiming.is_due(now) and not socket.poll(0):
            self._tidying.note_use(now)
            if self._retiming.advance(now):
                self._batcher.adopt_buckets()

    def _receive(self, socket: zmq.Socket[bytes]) -> None:
        if not int(socket.getsockopt(EVENTS)) & POLLIN:
            return
        now, segments = time.monotonic(), 0
        with suppress(zmq.Again):  # asking before each command would take two system calls
            for _ in range(MAX_COMMANDS_PER_TURN):
                front_end = socket.recv(NOBLOCK)
                command = self._decoder.decode(socket.recv())
                if isinstance(command, Segment):
                    segments += 1
                    self._tidying.note_use(now)
                    self._departures.note_use(command, now)
                elif isinstance(command, Served):
                    self._departures.served = set(command.weights)
                self._dispatcher.obey(front_end, command)
        self._segments_taken.inc(segments)

    def _send(self, socket: zmq.Socket[bytes]) -> None:
        reports = self._dispatcher.reports
        while reports:
            front_end, report = reports.popitem()
            try:
                socket.send(front_end, SNDMORE)
            except zmq.ZMQError as error:
                if error.errno != zmq.EHOSTUNREACH:
                    raise
                self._dispatcher.forget(front_end)
            else:
                frames = frames_of(report)
                for index, frame in enumerate(frames, 1):
                    socket.send(frame, SNDMORE * (index < len(frames)), copy=index == 1)
