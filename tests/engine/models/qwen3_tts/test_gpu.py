"""The tuned path, in bfloat16 and CUDA graphs, on seeded weights of the default shapes."""

import itertools

import numpy as np
import pytest
import torch

from evenvox.engine.models import prepare
from evenvox.engine.models.qwen3_tts.details import CODEBOOKS
from evenvox.engine.models.qwen3_tts.model import Qwen3Tts
from evenvox.engine.processes.tuning import Tuning
from evenvox.engine.runtime import Runtime
from evenvox.engine.worker.batcher import speak_together
from support.batches import audio_of, compilations
from support.qwen3_tts_requests import Requests, codes_of
from support.signals import snr_db

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")

CODES = 2048


def forced(source, device, monkeypatch):
    """A model whose codes follow from the noise alone, and the logits of its latest frame's first row."""
    logits, books = torch.zeros(CODEBOOKS, CODES, device=device), itertools.cycle(range(CODEBOOKS))

    def pick(scores, _, fractions, early=False):
        logits[next(books)] = scores[0, :CODES]
        return (fractions * (CODES - 1)).int()

    for module in ("picking", "triton_picking"):
        monkeypatch.setattr(f"evenvox.engine.autoregressive.drawing.{module}.pick", pick)
    return Qwen3Tts(source, Runtime(Tuning(device)), cache_cells=8192), logits


def test_with_the_codes_forced_it_matches_float32_alone_and_in_a_batch_and_compiles_nothing(monkeypatch):
    source = prepare("qwen3-tts", seeded=True)
    ask, heard = Requests(source), {}
    for device, company in (("cpu", [0]), ("cuda:0", [0, 40])):
        model, logits = forced(source, device, monkeypatch)
        compiled = compilations()
        for count in company:
            others = [ask(4, "Something else, " * (1 + n % 5), seed=10**9 * (1 + n)) for n in range(count)]
            events, *_ = speak_together(model, [ask(12), *others])
            heard[device, count] = codes_of(events), logits.cpu().numpy().copy(), audio_of(events)
        assert compilations() == compiled

    codes, logits, audio = heard.pop(("cpu", 0))
    for tuned_codes, tuned_logits, tuned_audio in heard.values():
        print(f"logits {snr_db(tuned_logits, logits):.1f} dB, audio {snr_db(tuned_audio, audio):.1f} dB")
        assert np.array_equal(tuned_codes, codes)
        assert snr_db(tuned_logits, logits) >= 28
        assert snr_db(tuned_audio, audio) >= 40
