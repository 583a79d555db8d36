"""Turns options into `Settings` on a replica's own node, which fetches the models and finds the device.

That takes torch, which a front end should not hold, so it is a process: options on standard input, the answer out.
"""

import asyncio
import os
import sys
import threading
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import msgspec

from evenvox.engine.errors import SetupError
from evenvox.server.commands.serve import KEY_VARIABLE, read_settings
from evenvox.server.settings import Settings


async def settings_on_this_node(options: dict[str, Any]) -> Settings:
    options = options | {"api_key": os.environ.pop(KEY_VARIABLE, None) or None}
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(sys.executable, "-P", "-m", __name__, stdin=pipe, stdout=pipe)
    assert process.stdin
    assert process.stdout
    process.stdin.write(msgspec.json.encode(options, enc_hook=str) + b"\n")
    answer = await process.stdout.read()
    if status := await process.wait():
        raise SetupError(f"preparing the models ended with status {status}")
    settings = msgspec.json.decode(answer, type=Settings | str)
    if isinstance(settings, str):
        raise SetupError(settings)
    return settings


def main() -> None:
    options = msgspec.json.decode(sys.stdin.buffer.readline())
    options["lexicon"] = options["lexicon"] and Path(options["lexicon"])
    threading.Thread(target=_end_with_the_replica, daemon=True).start()
    answer: Settings | str
    try:
        with redirect_stdout(sys.stderr):
            answer = read_settings(**options)
    except (SetupError, OSError) as error:
        answer = str(error)
    sys.stdout.buffer.write(msgspec.json.encode(answer))


def _end_with_the_replica() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    main()
