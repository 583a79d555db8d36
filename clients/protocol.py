"""One utterance on `WS /v1/stream`, without I/O: the frames to send and the meaning of those received."""

import json

from evenvox.clients.audio import Chunk, Word
from evenvox.clients.errors import EvenvoxError
from evenvox.clients.options import Options

END_FRAME = json.dumps({"type": "end"})
CANCEL_FRAME = json.dumps({"type": "cancel"})


def text_frame(piece: str) -> str:
    if not isinstance(piece, str):
        raise TypeError(f"A piece of text must be a str, not {type(piece).__name__}")
    return json.dumps({"type": "text", "text": piece})


class Exchange:
    def __init__(self, text: object, options: Options) -> None:
        """A `str` goes whole into the start frame; the pieces of any other `text` are to follow it."""
        if taken := options.keys() & {"type", "format", "text", "end"}:
            raise TypeError(f"{min(taken)!r} is not an option: the client sets it itself")
        given = {name: value for name, value in options.items() if value is not None}
        whole = {"text": text, "end": True} if isinstance(text, str) else {}
        self.start_frame = json.dumps({"type": "start", **given, **whole})
        self.sample_rate = 0
        self.ended = False
        """Whether the server has sent its last frame, which frees the socket."""
        self._text_error: BaseException | None = None

    def text_failed(self, error: BaseException) -> str:
        """The frame to send when the source of the pieces raises. `receive` raises it again once the server stops."""
        self._text_error = error
        return CANCEL_FRAME

    def receive(self, frame: str | bytes) -> Chunk | None:
        if isinstance(frame, bytes):
            return Chunk(frame, self.sample_rate)
        match event := json.loads(frame):
            case {"type": "started", "sample_rate": sample_rate}:
                self.sample_rate = sample_rate
            case {"type": "words", "words": words}:
                timings = tuple(Word(word["text"], word["start"], word["end"]) for word in words)
                return Chunk(b"", self.sample_rate, timings)
            case {"type": "done", "reason": reason}:
                self.ended = True
                if reason != "finished":
                    raise self._text_error or EvenvoxError(reason, "The server stopped before the utterance ended")
            case {"type": "error", "code": code, "message": message}:
                self.ended = True
                raise self._text_error or EvenvoxError(code, message, event.get("retry_after"))
        return None

    def discard(self, frame: str | bytes) -> None:
        """Take a frame that nobody is waiting for, only to learn whether it is the last."""
        self.ended = isinstance(frame, str) and json.loads(frame)["type"] in ("done", "error")
