"""The client for threads."""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Generator, Iterable, Iterator
from typing import Self, Unpack

import httpx
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import ClientConnection, connect

from evenvox.clients.audio import Chunk, Speech
from evenvox.clients.endpoint import CANCEL_SECONDS, DEFAULT_URL, Endpoint, Recording, voice_id, voice_ids
from evenvox.clients.options import Options
from evenvox.clients.pool import Pool
from evenvox.clients.protocol import CANCEL_FRAME, END_FRAME, Exchange, text_frame


class _Connection(ClientConnection):
    recv_bufsize = 2**18  # Seconds of audio come at once, and each read hands the interpreter to another thread.


class Client:
    """Talks to an Evenvox server. Any number of threads and forked processes can share one client."""

    def __init__(self, url: str = DEFAULT_URL, api_key: str | None = None) -> None:
        self._endpoint = Endpoint(url, api_key)
        self._pools: dict[int, Pool[ClientConnection]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close this process's sockets, which ends any utterance in progress on them."""
        for socket in self._pool().take_all():
            socket.close()

    def voices(self) -> list[str]:
        with self._endpoint.connecting():
            return voice_ids(httpx.get(self._endpoint.voices_url, headers=self._endpoint.headers))

    def add_voice(self, name: str, recording: Recording, transcript: str | None = None) -> str:
        """Uploads a file, or its bytes, for the models that clone. Returns the voice's id once it can speak."""
        upload = self._endpoint.upload(name, recording, transcript)
        with self._endpoint.connecting():
            return voice_id(httpx.request(**upload))

    def delete_voice(self, voice: str) -> None:
        with self._endpoint.connecting():
            voice_id(httpx.request(**self._endpoint.deletion(voice)))

    def speak(self, text: str | Iterable[str], **options: Unpack[Options]) -> Speech:
        """All the audio for `text`, or an `EvenvoxError`."""
        exchange = Exchange(text, options)
        chunks = list(self._chunks(exchange, text))
        return Speech.join(chunks, exchange.sample_rate)

    def stream(self, text: str | Iterable[str], **options: Unpack[Options]) -> Generator[Chunk, None, None]:
        """Audio as it is made. Pieces of text are read in a thread meanwhile. Leaving early cancels the rest."""
        return self._chunks(Exchange(text, options), text)

    def _chunks(self, exchange: Exchange, text: str | Iterable[str]) -> Generator[Chunk, None, None]:
        pieces = None if isinstance(text, str) else iter(text)
        pool = self._pool()
        socket = pool.take_idle() or pool.add_busy(self._connect())
        sender, is_sound = _Sender(socket, exchange), True
        try:
            with self._endpoint.speaking():
                socket.send(exchange.start_frame)
                if pieces is not None:
                    threading.Thread(target=sender.send_all, args=(pieces,), name="evenvox-text", daemon=True).start()
                while not exchange.ended:
                    if chunk := exchange.receive(socket.recv()):
                        yield chunk
                        pool.check_ours()
        except (KeyboardInterrupt, SystemExit):
            is_sound = False  # it may have come in the middle of a frame
            raise
        finally:
            # At exit the socket's own thread is gone, and waiting for it would hang.
            if not sys.is_finalizing() and pool.is_ours():
                reusable = sender.stop() and is_sound and (exchange.ended or _cancel(socket, exchange))
                if not pool.release(socket, reusable):
                    socket.close()

    def _pool(self) -> Pool[ClientConnection]:
        return self._pools.setdefault(os.getpid(), Pool())

    def _connect(self) -> ClientConnection:
        with self._endpoint.connecting():
            opening = connect(
                self._endpoint.stream_url, create_connection=_Connection, **self._endpoint.socket_settings
            )
            socket: ClientConnection = opening.__enter__()  # By hand, because the socket outlives this call.
        return socket


class _Sender:
    """Sends the pieces. Its thread cannot be interrupted while it waits for one, so `stop` bars it from the socket."""

    def __init__(self, socket: ClientConnection, exchange: Exchange) -> None:
        self._socket = socket
        self._exchange = exchange
        self._sending = threading.Lock()
        self._stopped = False

    def send_all(self, pieces: Iterator[str]) -> None:
        try:
            for piece in pieces:
                if not self._send(text_frame(piece)):
                    return
        except BaseException as error:
            self._send(self._exchange.text_failed(error))
        else:
            self._send(END_FRAME)

    def stop(self) -> bool:
        """Returns whether it is certain that nothing more will be sent."""
        self._stopped = True
        if idle := self._sending.acquire(timeout=CANCEL_SECONDS):
            self._sending.release()
        return idle

    def _send(self, frame: str) -> bool:
        # A closed socket is for the receiving side to report.
        with self._sending, contextlib.suppress(ConnectionClosed):
            if not self._stopped:
                self._socket.send(frame)
                return True
        return False


def _cancel(socket: ClientConnection, exchange: Exchange) -> bool:
    """Returns whether the socket is ready for another utterance."""
    give_up_at = time.monotonic() + CANCEL_SECONDS
    with contextlib.suppress(ConnectionClosed, TimeoutError):
        socket.send(CANCEL_FRAME)
        while not exchange.ended and (seconds_left := give_up_at - time.monotonic()) > 0:
            exchange.discard(socket.recv(seconds_left))
    return exchange.ended
