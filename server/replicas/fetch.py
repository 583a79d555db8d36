"""Turns options into `Settings` on a replica's own node, which fetches the models and finds the device.

That takes torch, which a front end should not hold, so it is a process.
"""

import asyncio
import os
from pathlib import Path
from typing import Any

import msgspec

from evenvox.engine.errors import SetupError
from evenvox.engine.processes.companion import Companion, run_briefed
from evenvox.server.commands.serve import KEY_VARIABLE, read_settings
from evenvox.server.settings import Settings


async def settings_on_this_node(options: dict[str, Any]) -> Settings:
    options = options | {"api_key": os.environ.pop(KEY_VARIABLE, None) or None}
    fetcher = Companion(__name__)
    try:
        fetcher.tell(msgspec.to_builtins(options, enc_hook=str))
        answer: Settings | str = await asyncio.to_thread(fetcher.last_words, Settings)
    finally:
        fetcher.hang_up()
    if isinstance(answer, str):
        raise SetupError(f"cannot prepare the models: {answer}")
    return answer


def _read(options: dict[str, Any]) -> Settings:
    options["lexicon"] = options["lexicon"] and Path(options["lexicon"])
    return read_settings(**options)


if __name__ == "__main__":
    run_briefed(dict[str, Any], _read)
