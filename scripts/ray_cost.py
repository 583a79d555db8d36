"""What Ray's proxy costs: `.venv/bin/python scripts/ray_cost.py PLAIN_PID PLAIN_URL RAY_PID RAY_URL [ROUNDS]`.

It takes turns between two running servers, and prints the medians of the rounds. CPU time is that of all of a
server's processes except its workers.
"""

import statistics
import sys
import time
from collections import defaultdict

import psutil

from evenvox.bench.load.apis import Api
from evenvox.bench.load.generator import Generator
from evenvox.bench.load.inputs import Input, Script
from evenvox.bench.load.patterns import Saturate
from evenvox.bench.load.target import Target
from evenvox.bench.load.trace import FINISHED
from evenvox.bench.load.worker import Load

SECONDS = 3.0
CASES = [(api, callers) for api in (Api.WEBSOCKET, Api.OPENAI) for callers in (1, 32)]


def cpu_seconds(pid: int) -> float:
    root = psutil.Process(pid)
    processes = [each for each in (root, *root.children(recursive=True)) if "worker" not in each.cmdline()]
    return sum(sum(each.cpu_times()[:2]) for each in processes)


def idle_cores(pid: int) -> float:
    before = cpu_seconds(pid)
    time.sleep(SECONDS)
    return (cpu_seconds(pid) - before) / SECONDS


def measure(generator: Generator, pid: int, load: Load) -> tuple[float, ...]:
    generator.next_number = 0
    generator.connect([load])
    before = cpu_seconds(pid)
    traces = generator.run()[0].traces
    spent = cpu_seconds(pid) - before
    if failures := {trace.outcome for trace in traces} - {FINISHED}:
        sys.exit(f"Requests ended as {', '.join(failures)}. Start the servers with --no-admission.")
    first = statistics.median(trace.first_audio_at - trace.sent_at for trace in traces)
    return 1e3 * first, 1e3 * spent / len(traces), 1e6 * spent / sum(trace.audio_seconds for trace in traces)


def main(plain_pid: str, plain_url: str, ray_pid: str, ray_url: str, rounds: str = "3") -> None:
    servers = {"plain": (int(plain_pid), plain_url), "ray": (int(ray_pid), ray_url)}
    print("Idle cores:", ", ".join(f"{name} {idle_cores(pid):.3f}" for name, (pid, _) in servers.items()))
    print(f"{'':28}first audio ms  CPU ms/request  CPU µs/audio s")
    with Generator(1) as generator:
        for api, callers in CASES:
            figures = defaultdict(list)
            for _ in range(int(rounds)):
                for name, (pid, url) in servers.items():
                    target = Target(url, api, {"sample_rate": 22050}, timeout_seconds=120)
                    load = Load(target, Saturate(callers, SECONDS), Script(Input.SENTENCE))
                    generator.check(load)
                    figures[name].append(measure(generator, pid, load))
            for name, rows in figures.items():
                medians = "".join(f"{statistics.median(column):16.2f}" for column in zip(*rows, strict=True))
                print(f"{api:10}{callers:3} at once {name:5}{medians}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
