"""Talks to the processes of `espeak_host` or its like: one for each language, since espeak leaks at each change."""

import atexit
import logging
import os
import select
import socket
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import espeakng_loader

from evenvox.engine.errors import SetupError, SpeechError
from evenvox.engine.processes.companion import Companion
from evenvox.engine.text.phonemes import espeak_host
from evenvox.engine.text.phonemes.espeak_host import READY, RETIRING, UNKNOWN_LANGUAGE

log = logging.getLogger(__name__)

MOST_LANGUAGES = 16
# A child that spins ends itself. This is for one that is suspended.
PATIENCE_SECONDS = 10.0
_AWAKE_SECONDS = 0.001  # in a virtual machine, waking a core that has gone to sleep takes as long as a sentence
# It does not stay awake where sentences follow closer than the first, nor for the second once that has been in vain:
# on a busy machine, a process that yields its core is slower to get it back than one that sleeps.
_QUIET_SECONDS, _CROWDED_SECONDS = 0.002, 0.1
_REMEMBERED_CRASHES = 256
_MOST_ANSWER_BYTES_PER_BYTE = 256
_NEEDED_BY_PYTHON = ("LD_LIBRARY_PATH", "PYTHONHOME")


def _start_espeak() -> Companion:
    return start_host("espeak_host", espeakng_loader.get_library_path(), espeakng_loader.get_data_path())


class Children:
    """Any thread may ask. A fork of this process starts children of its own."""

    def __init__(self, name: str = "espeak-ng", start: Callable[[], Companion] = _start_espeak) -> None:
        self._name, self._start = name, start
        self._host: Companion | None = None
        self._channels: dict[str, socket.socket] = {}  # the least recently used first
        self._crashes: deque[int] = deque(maxlen=_REMEMBERED_CRASHES)
        self._sleeps_until = 0.0
        self._lock = threading.Lock()
        os.register_at_fork(after_in_child=self._disown)
        atexit.register(self.close)

    def ask(self, tag: str, clauses: list[str]) -> list[str]:
        """The output for each clause, which holds no tab or line feed. Raises LookupError for an unknown tag."""
        request = "\t".join(clauses).encode() + b"\n"
        with self._lock:
            if self._crashes.count(hash((tag, request))) < 2:  # once may have been no fault of the text
                try:
                    if answers := self._exchange(tag, request):
                        return answers
                except OSError as error:
                    if isinstance(error, TimeoutError | ConnectionError):
                        self._stop_host()
                    raise SpeechError("internal", f"{self._name} cannot be reached: {error}") from error
        raise SpeechError("internal", f"{self._name} failed on a sentence of this text", "text")

    def close(self) -> None:
        with self._lock:
            self._stop_host()

    def _exchange(self, tag: str, request: bytes, may_retry: bool = True) -> list[str] | None:
        try:
            channel = self._send(tag, request)
            self._stay_awake(channel)
            answer = _read_line(channel, _MOST_ANSWER_BYTES_PER_BYTE * len(request))
        except BaseException:  # after Ctrl-C, the next text would get this one's answer
            self._close(tag)
            raise
        status, answers = answer[:1], answer[1:].decode(errors="ignore").split("\t")
        if status == UNKNOWN_LANGUAGE:
            self._close(tag)
            raise LookupError(tag)
        if not (is_whole := status == READY and len(answers) == request.count(b"\t") + 1):
            self._open(tag)  # the successor gets ready while this process goes on
        if status == RETIRING and may_retry:
            return self._exchange(tag, request, may_retry=False)
        if len(self._channels) > MOST_LANGUAGES:
            self._close(next(iter(self._channels)))
        if is_whole:
            return answers
        log.warning("%s ended while it read a sentence in %s, which fails that request", self._name, tag)
        self._crashes.append(hash((tag, request)))
        return None

    def _stay_awake(self, channel: socket.socket) -> None:
        if (now := time.monotonic()) >= self._sleeps_until:
            answered, sleep_at = select.poll(), now + _AWAKE_SECONDS
            answered.register(channel, select.POLLIN)
            while (now := time.monotonic()) < sleep_at and not answered.poll(0):
                os.sched_yield()
            if now >= sleep_at:
                self._sleeps_until = now + _CROWDED_SECONDS
        self._sleeps_until = max(self._sleeps_until, now + _QUIET_SECONDS)

    def _send(self, tag: str, request: bytes) -> socket.socket:
        if tag in self._channels:
            channel = self._channels[tag] = self._channels.pop(tag)
            with suppress(ConnectionError):  # it was killed while idle, which is not this text's fault
                channel.sendall(request, socket.MSG_NOSIGNAL)
                return channel
        channel = self._open(tag)
        channel.sendall(request, socket.MSG_NOSIGNAL)
        return channel

    def _open(self, tag: str) -> socket.socket:
        self._close(tag)
        if self._host is None or self._host.has_ended():
            self._stop_host()
            self._host = self._ready_host()
        channel, theirs = socket.socketpair()
        self._channels[tag] = channel
        with theirs:
            theirs.setblocking(True)  # whatever the program has given `socket.setdefaulttimeout`
            channel.settimeout(PATIENCE_SECONDS)
            channel.sendall(tag.encode() + b"\n")
            socket.send_fds(self._host.socket, [b"."], [theirs.fileno()])
        return channel

    def _ready_host(self) -> Companion:
        host = self._start()
        if host.socket.recv(1) != READY:
            host.socket.close()
            raise SetupError(f"{self._name} cannot start: is its package whole? (status {host.kill()})")
        return host

    def _close(self, tag: str) -> None:
        if channel := self._channels.pop(tag, None):
            channel.close()

    def _stop_host(self) -> None:
        for tag in list(self._channels):
            self._close(tag)
        if host := self._host:
            self._host = None
            host.socket.close()
            host.kill()

    def _disown(self) -> None:
        self._lock = threading.Lock()
        self._stop_host()  # a fork can only close its copies of the sockets


def start_host(program: str, *arguments: str, imports_from: str = "") -> Companion:
    """One of those beside `espeak_host`."""
    folder = Path(espeak_host.__file__).parent  # under its full name, it would import this package
    environment = {name: os.environ[name] for name in _NEEDED_BY_PYTHON if name in os.environ}
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(folder), imports_from]))
    return Companion(program, *arguments, environment=environment, quiet=True)


def _read_line(channel: socket.socket, most_bytes: int) -> bytes:
    """Empty if the child ends, or says anything but one line of a plausible length."""
    line = b""
    with suppress(ConnectionError):
        while b"\n" not in line and len(line) < most_bytes and (part := channel.recv(2**16)):
            line += part
    return line[:-1] if line.find(b"\n") == len(line) - 1 else b""
