"""The tuned path against the float32 one, on seeded weights of the published widths and a few of the layers."""

from functools import cache

import numpy as np
import pytest
import torch
from msgspec.structs import replace

from evenvox.engine.models import prepare
from evenvox.engine.models.qwen3_tts import model as model_module
from evenvox.engine.models.qwen3_tts.checkpoint import open_checkpoint
from evenvox.engine.models.qwen3_tts.details import CODEBOOKS, SAMPLES_PER_FRAME
from evenvox.engine.models.qwen3_tts.seeded import Seeded
from evenvox.engine.processes.tuning import Tuning
from evenvox.engine.runtime import Runtime
from evenvox.engine.worker.batcher import speak_together
from support.batches import audio_of, compilations
from support.qwen3_tts_requests import Requests, codes_of
from support.sequences import Probe
from support.signals import snr_db

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")

TUNED = "cuda:0"


@cache
def source():
    return prepare("qwen3-tts", seeded=True)


@cache
def model(device):
    config = open_checkpoint(source()).config
    shallow = replace(config.model, talker_config=replace(config.talker, num_hidden_layers=3))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(model_module, "open_checkpoint", lambda _: Seeded(replace(config, model=shallow)))
        return model_module.Qwen3Tts(source(), Runtime(Tuning(device)), cache_cells=4096)


def test_the_talkers_hidden_states_match_float32_with_the_codes_forced():
    chance, tuned = np.random.default_rng(0), Probe(model(TUNED).engine)
    prompts = [tuned.engine.single(chance.integers(2048, size=length)) for length in [600, 31, 5, *[20] * 30]]
    generated = tuned.run(prompts, 20)[:3]
    forced = Probe(model("cpu").engine).run([tokens[:-1] for tokens, _ in generated], 1)
    for (_, hidden), (_, expected) in zip(generated, forced, strict=True):
        assert snr_db(hidden, expected) >= 30


@pytest.mark.parametrize("rows", [2, 16, 80])
def test_the_predictors_logits_match_float32_with_the_codes_forced(rows):
    torch.manual_seed(0)
    hidden, codes = torch.randn(rows, 2048), torch.randint(2048, (CODEBOOKS, rows), dtype=torch.int32)

    def logits(device):
        made, talker = [], model(device).talker
        given = hidden.to(talker.embedding.table), codes[0].to(device)
        talker.head._predictor(*given, lambda each, book: made.append(each.float().cpu()) or codes[book].to(device))
        return torch.stack(made)

    assert snr_db(logits(TUNED), logits("cpu")) >= 30


def test_the_graphs_follow_the_seed_and_all_streams_finish_whole_with_nothing_compiled():
    ask, tuned = Requests(source()), model(TUNED)
    voices = [ask.cloned("word " * 30, 60), ask.cloned()]
    segments = [ask(8 + n % 30, voice=voices[n % 2], whole_text=False, seed=10**9 * n) for n in range(80)]
    before, results = compilations(), speak_together(tuned, segments)
    assert (compilations(), tuned.engine.cache.pool.used) == (before, 0)
    for n, events in enumerate(results):
        assert len(audio_of(events)) == (8 + n % 30) * SAMPLES_PER_FRAME
    one, again = (codes_of(speak_together(tuned, segments[1:2])[0]) for _ in range(2))
    assert np.array_equal(one, again)
    assert len({codes_of(events)[0].tobytes() for events in results}) == len(results)
