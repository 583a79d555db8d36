"""What a server holds while nobody uses it."""

import time
from collections import Counter
from collections.abc import Sequence

import psutil

from evenvox.bench.errors import BenchError
from evenvox.bench.load.launch import Server, launch
from evenvox.bench.load.texts import prose
from evenvox.bench.report.output import Row
from evenvox.clients import Client

SENTENCES = 10
SETTLING_SECONDS, UNLOAD_SECONDS, PATIENCE_SECONDS = 6, 10, 60
ROLES = ("worker", "front-end")


def weigh_idle_server(arguments: Sequence[str]) -> list[Row]:
    with launch([*arguments, f"--unload-after={UNLOAD_SECONDS}"]) as server, Client(server.url) as client:
        time.sleep(SETTLING_SECONDS)  # so that whatever it gives back after starting is taken again if speech needs it
        for number in range(SENTENCES):
            client.speak(prose(number, seed=0))
        time.sleep(SETTLING_SECONDS)
        idle = _weighed("idle", server)
        give_up_at = time.monotonic() + PATIENCE_SECONDS
        while b"Unloaded" not in server.log.read_bytes():
            if time.monotonic() > give_up_at:
                raise BenchError("The server never unloaded")
            time.sleep(0.1)
        time.sleep(1)
        return [idle, _weighed("unloaded", server)]


def _weighed(state: str, server: Server) -> Row:
    """PSS divides a library's pages among all programs that use it. `alone` counts them in full, once."""
    root = psutil.Process(server.pid)
    shares = dict.fromkeys(("supervisor", *ROLES, "helpers"), 0)
    files: Counter[str] = Counter()
    own_bytes = 0
    for process in (root, *root.children(recursive=True)):
        role = (
            "supervisor" if process == root else next((each for each in ROLES if each in process.cmdline()), "helpers")
        )
        regions = process.memory_maps()
        shares[role] += sum(region.pss for region in regions)
        own_bytes += sum(region.anonymous for region in regions)
        files |= Counter({region.path: region.rss - region.anonymous for region in regions})
    sizes = shares | {"PSS": sum(shares.values()), "alone": own_bytes + files.total()}
    return {"state": state, **{name: f"{size / 1e6:.0f}" for name, size in sizes.items()}}
