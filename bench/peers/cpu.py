"""Throughput on the CPU, against the same model in onnxruntime: the same sentences, taking turns in one run."""

import asyncio
import statistics
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from evenvox.bench.load.caller import Caller
from evenvox.bench.load.launch import launch
from evenvox.bench.load.sentences import sentence
from evenvox.bench.load.target import Target
from evenvox.bench.peers import piper_tts
from evenvox.bench.peers.peer import SETTLE_SECONDS, Speak, finished, import_peer
from evenvox.bench.report.output import Row
from evenvox.engine.models import Source, open_card, prepare
from evenvox.engine.options import Options
from evenvox.engine.processes.environment import usable_cores
from evenvox.engine.text import Sentence

KOKORO_VOICE = "af_heart"
_REQUESTS_PER_CORE = 4
_TIMEOUT_SECONDS = 600.0

_Way = Callable[[Sequence[str]], float]
"""Speaks every text, and returns the seconds of audio."""


@dataclass(frozen=True)
class Throughput:
    way: str
    requests: int
    """In flight at once."""
    sentences_per_second: float
    """The median over the rounds, like the other figures."""
    times_real_time: float
    """Of the audio delivered, which is not the same on both sides: Evenvox trims Kokoro's silence."""
    ratio: float
    """Sentences a second, divided by those of the peer's quicker way in the same round."""

    def row(self) -> Row:
        return {
            "": self.way,
            "in flight": str(self.requests),
            "sentences a second": f"{self.sentences_per_second:.2f}",
            "× real time": f"{self.times_real_time:.1f}",
            "ratio": f"{self.ratio:.2f}",
        }


def compare_piper(sentences: int, rounds: int) -> list[Throughput]:
    def peer(threads: int) -> Speak:
        return piper_tts.load_peer(partial(_session, threads=threads))

    return _compare("piper-tts", peer, ["--model", f"piper:{piper_tts.VOICE}"], {}, sentences, rounds)


def compare_kokoro(sentences: int, rounds: int, voices: Path | None = None) -> list[Throughput]:
    source = prepare("kokoro", str(voices) if voices else None)
    arguments = ["--model", "kokoro", *(["--voices", str(voices)] if voices else [])]
    peer = partial(_load_kokoro, source)
    return _compare("onnxruntime", peer, arguments, {"voice": KOKORO_VOICE}, sentences, rounds)


def _load_kokoro(source: Source, threads: int) -> Speak:
    """The export has no text reader, so it borrows ours."""
    session, card = _session(source.name, threads), open_card(source)
    narrator = card.narrator(KOKORO_VOICE, Options(stream=False))

    def speak(text: str) -> float:
        (phrase,) = narrator.phrases(Sentence(text, (), 0.0))
        style = np.frombuffer(narrator.details(phrase), np.float32)[None, :-1]
        (waveform,) = session.run(None, {"input_ids": [phrase.tokens], "style": style, "speed": np.ones(1, np.float32)})
        return int(waveform.size) / card.sample_rate

    return speak


def _session(model: str, threads: int) -> Any:
    onnxruntime = import_peer("onnxruntime", "onnxruntime")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _compare(
    name: str, peer: Callable[[int], Speak], arguments: list[str], options: dict[str, Any], sentences: int, rounds: int
) -> list[Throughput]:
    cores = usable_cores()
    crowd = _REQUESTS_PER_CORE * cores
    theirs: dict[tuple[str, int], _Way] = {
        (f"{name}, every core on one request", 1): partial(_through_peer, peer(cores), 1),
        (f"{name}, a request on each core", cores): partial(_through_peer, peer(1), cores),
    }
    serve = [*arguments, "--device", "cpu", "--no-admission"]
    with launch(serve) as default, launch([*serve, "--workers", str(cores)]) as divided:
        ways = dict(theirs)
        for label, server, loads in (("", default, (1, crowd)), (f" --workers {cores}", divided, (crowd,))):
            for kind, stream in (("streamed", True), ("whole files", False)):
                target = Target(server.url, options=options | {"stream": stream}, timeout_seconds=_TIMEOUT_SECONDS)
                ways |= {(f"Evenvox{label}, {kind}", load): partial(_through_server, target, load) for load in loads}
        for way in ways.values():
            way([sentence(number, seed=1) for number in range(cores)])
        # Longest first, so that the cores finish together.
        texts = sorted(map(sentence, range(sentences)), key=len, reverse=True)
        timings = [{key: _timed(way, texts) for key, way in ways.items()} for _ in range(rounds)]

    def summary(key: tuple[str, int]) -> Throughput:
        figures = []
        for timing in timings:
            (seconds, audio_seconds), peer_seconds = timing[key], min(timing[each][0] for each in theirs)
            figures.append((sentences / seconds, audio_seconds / seconds, peer_seconds / seconds))
        return Throughput(*key, *map(statistics.median, zip(*figures, strict=True)))

    return list(map(summary, ways))


def _timed(way: _Way, texts: Sequence[str]) -> tuple[float, float]:
    """The seconds that it took, and those of its audio."""
    time.sleep(SETTLE_SECONDS)
    started_at = time.monotonic()
    audio_seconds = way(texts)
    return time.monotonic() - started_at, audio_seconds


def _through_peer(speak: Speak, requests: int, texts: Sequence[str]) -> float:
    with ThreadPoolExecutor(requests) as pool:
        return sum(pool.map(speak, texts))


def _through_server(target: Target, requests: int, texts: Sequence[str]) -> float:
    waiting = iter(texts)

    async def call() -> float:
        caller = Caller(target)
        try:
            return sum([(await finished(caller, text)).audio_seconds for text in waiting])
        finally:
            caller.close()

    async def call_together() -> float:
        return sum(await asyncio.gather(*(call() for _ in range(requests))))

    return asyncio.run(call_together())
