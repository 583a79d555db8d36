"""The `chattts` package under a burst, as servers run it (a thread for each request) and at its best (one batch)."""

import statistics
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from unittest.mock import MagicMock

from evenvox.bench.errors import BenchError
from evenvox.bench.load.sentences import sentence
from evenvox.bench.peers.peer import PeerRun
from evenvox.engine.models.chattts.details import SAMPLE_RATE, SAMPLES_PER_CODE


class Peer:
    """Every request makes exactly `codes` codes. `folder` holds `asset/`, with the published weights or any others."""

    def __init__(self, folder: Path, codes: int) -> None:
        # PyPI's torchaudio has a native library that loads only beside a CUDA torch. The package calls nothing in it.
        sys.modules.setdefault("torchaudio._extension", MagicMock(_IS_TORCHAUDIO_EXT_AVAILABLE=False))
        try:
            import ChatTTS
        except ImportError:
            raise BenchError("This comparison needs the peer: pip install chattts requests") from None
        self._codes, self._chat = codes, ChatTTS.Chat()
        paths = {name: str(folder / path) for name, path in asdict(self._chat.config.path).items()}
        if not self._chat._load(**paths):  # `load` would insist on the published checksums
            raise BenchError(f"The chattts package cannot load {folder}")
        self._speaker = self._chat.sample_random_speaker()
        self._speak([sentence(0, 0)], min(codes, 8))

    def runs(self, threads: Sequence[int], batches: Sequence[int]) -> Iterator[PeerRun]:
        for count in threads:
            yield self._burst("a thread each", [[sentence(number, 0)] for number in range(count)])
        for count in batches:
            yield self._burst("one batch", [[sentence(number, 0) for number in range(count)]])

    def _burst(self, way: str, calls: list[list[str]]) -> PeerRun:
        def call(texts: list[str]) -> float:
            self._speak(texts, self._codes)
            return time.monotonic() - started_at

        started_at = time.monotonic()
        with ThreadPoolExecutor(len(calls)) as pool:
            seconds = list(pool.map(call, calls))
        requests = sum(map(len, calls))
        audio_seconds = requests * self._codes * SAMPLES_PER_CODE / SAMPLE_RATE
        return PeerRun("chattts", way, requests, 1000 * statistics.fmean(seconds), audio_seconds / max(seconds))

    def _speak(self, texts: list[str], codes: int) -> None:
        settings = self._chat.InferCodeParams(
            spk_emb=self._speaker, min_new_token=codes, max_new_token=codes, show_tqdm=False
        )
        self._chat.infer(
            texts, skip_refine_text=True, do_text_normalization=False, split_text=False, params_infer_code=settings
        )
