"""Flow control between Ray's proxy and a replica. Ray has none: it queues whatever either side sends, without limit."""

import asyncio

from starlette.types import Message

# Ray carries ASGI messages that it does not know, and keys that it does not know, in both directions.
CREDIT = "evenvox.credit"
OURS = "evenvox.ours"

WINDOW_BYTES = 2**20
MESSAGE_BYTES = 256  # an empty message takes memory too


def size_of(message: Message) -> int:
    return MESSAGE_BYTES + len(message.get("body") or message.get("bytes") or message.get("text") or b"")


class Window:
    """The sender's side: what it has sent that the other has not yet passed on."""

    def __init__(self) -> None:
        self._owed = 0
        self._changed = asyncio.Event()
        self.is_closed = False

    async def wait(self) -> None:
        while self._owed >= WINDOW_BYTES and not self.is_closed:
            self._changed.clear()
            await self._changed.wait()

    def spend(self, message: Message) -> None:
        self._owed += size_of(message)

    def refund(self, credit: Message) -> None:
        self._owed -= credit["size"]
        self._changed.set()

    def close(self) -> None:
        self.is_closed = True
        self._changed.set()


class Receipts:
    """The receiver's side. A credit costs a call between processes, so short replies need none."""

    def __init__(self) -> None:
        self._passed_on = 0

    def credit_for(self, message: Message) -> Message | None:
        self._passed_on += size_of(message)
        if self._passed_on < WINDOW_BYTES // 2:
            return None
        size, self._passed_on = self._passed_on, 0
        return {"type": CREDIT, "size": size}
