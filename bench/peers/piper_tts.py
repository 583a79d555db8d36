"""Evenvox on the CPU against the `piper-tts` package: the same voice and sentences, taking turns in one run."""

import asyncio
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib import metadata
from typing import Any

from huggingface_hub import hf_hub_download

from evenvox.bench.load.caller import Caller
from evenvox.bench.load.launch import launch
from evenvox.bench.load.sentences import sentence
from evenvox.bench.load.target import Target
from evenvox.bench.peers.peer import SETTLE_SECONDS, Speak, finished, import_peer
from evenvox.bench.report.output import Row

VOICE = "en_US-ljspeech-medium"
_VOICE_FILE = f"en/en_US/ljspeech/medium/{VOICE}.onnx"
_WARM_UP_TURNS = 3


@dataclass(frozen=True)
class Turn:
    text: str
    peer_ms: float
    peer_audio_seconds: float
    first_audio_ms: float
    last_byte_ms: float
    audio_seconds: float
    underruns: int


@dataclass(frozen=True)
class Comparison:
    peer_version: str
    voice: str
    first_audio_ratio: float
    """The median over the sentences of our time divided by the peer's."""
    last_byte_ratio: float
    turns: list[Turn]

    def rows(self) -> list[Row]:
        def row(name: str, time_field: str, ratio: float, audio_field: str) -> Row:
            times_ms = [getattr(turn, time_field) for turn in self.turns]
            return {
                "": name,
                "median ms": f"{statistics.median(times_ms):,.1f}",
                "slowest ms": f"{max(times_ms):,.1f}",
                "ratio": f"{ratio:.2f}",
                "mean audio s": f"{statistics.fmean(getattr(turn, audio_field) for turn in self.turns):.2f}",
            }

        return [
            row(f"piper-tts {self.peer_version}", "peer_ms", 1.0, "peer_audio_seconds"),
            row("Evenvox, first audio", "first_audio_ms", self.first_audio_ratio, "audio_seconds"),
            row("Evenvox, last byte", "last_byte_ms", self.last_byte_ratio, "audio_seconds"),
        ]


def compare(sentences: int, seed: int) -> Comparison:
    peer = load_peer()
    texts = [sentence(number, seed) for number in range(_WARM_UP_TURNS + sentences)]
    with launch(["--model", f"piper:{VOICE}", "--device", "cpu"]) as server:
        turns = asyncio.run(_take_turns(peer, Target(server.url), texts))[_WARM_UP_TURNS:]
    return Comparison(
        peer_version=metadata.version("piper-tts"),
        voice=VOICE,
        first_audio_ratio=statistics.median(turn.first_audio_ms / turn.peer_ms for turn in turns),
        last_byte_ratio=statistics.median(turn.last_byte_ms / turn.peer_ms for turn in turns),
        turns=turns,
    )


def load_peer(open_session: Callable[[str], Any] | None = None) -> Speak:
    """`open_session` takes the model's path, and replaces the package's own settings for onnxruntime."""
    piper = import_peer("piper", "piper-tts")
    model, config = (hf_hub_download("rhasspy/piper-voices", name) for name in (_VOICE_FILE, f"{_VOICE_FILE}.json"))
    voice = piper.PiperVoice.load(model, config)
    if open_session:
        voice.session = open_session(model)
    return lambda text: sum(len(chunk.audio_int16_bytes) / (2 * chunk.sample_rate) for chunk in voice.synthesize(text))


async def _take_turns(peer: Speak, target: Target, texts: list[str]) -> list[Turn]:
    caller = Caller(target)
    await caller.connect()
    turns = []
    for text in texts:
        await asyncio.sleep(SETTLE_SECONDS)
        started_at = time.monotonic()
        peer_audio_seconds = peer(text)
        peer_ms = 1000 * (time.monotonic() - started_at)

        await asyncio.sleep(SETTLE_SECONDS)
        trace = await finished(caller, text)
        assert trace.first_audio_at is not None
        first_ms, last_ms = (1000 * (moment - trace.sent_at) for moment in (trace.first_audio_at, trace.last_byte_at))
        turns.append(Turn(text, peer_ms, peer_audio_seconds, first_ms, last_ms, trace.audio_seconds, trace.underruns))
    caller.close()
    return turns
