"""A WebSocket of JSON messages, as Cartesia's and OpenAI's protocols have."""

import base64
import json
from contextlib import contextmanager

from websockets.sync.client import connect

from support.served import PATIENCE_SECONDS


class JsonSocket:
    def __init__(self, connection):
        self.connection = connection

    def send(self, message):
        self.connection.send(json.dumps(message))

    def receive(self):
        return json.loads(self.connection.recv(PATIENCE_SECONDS))

    def until(self, *kinds):
        """The messages up to and including the first of one of these kinds, or an error."""
        messages = [self.receive()]
        while messages[-1]["type"] not in (*kinds, "error"):
            messages.append(self.receive())
        return messages


@contextmanager
def json_socket(server, path):
    """It keeps the library's limit of 1 MiB on a message, as Pipecat does."""
    url = server.url.replace("http", "ws", 1) + path
    with connect(url, proxy=None, close_timeout=0.2, open_timeout=PATIENCE_SECONDS) as connection:
        yield JsonSocket(connection)


def audio_in(messages, field):
    return b"".join(base64.b64decode(message[field]) for message in messages if field in message)
