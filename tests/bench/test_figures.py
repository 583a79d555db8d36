"""The arithmetic, on known inputs."""

import math
from types import SimpleNamespace

import pynvml
import pytest

from evenvox.bench.load import sentences
from evenvox.bench.load.inputs import Input, Script
from evenvox.bench.load.patterns import Saturate
from evenvox.bench.load.sentences import sentence
from evenvox.bench.load.trace import FINISHED, REFUSED, Trace
from evenvox.bench.load.worker import Tally
from evenvox.bench.report import scrape
from evenvox.bench.report.gpu import GpuMonitor, GpuUse
from evenvox.bench.report.results import Milliseconds, Round, summarize
from evenvox.engine.options import MAX_TEXT_CHARS

RATE = 1000
SECOND = b"\x01\x00" * RATE


def heard(*arrivals, sent_at=10.0, outcome=FINISHED):
    trace = Trace(sent_at, outcome=outcome)
    for now in arrivals:
        trace.hear(SECOND, RATE, now)
    return trace


def test_sentences_are_distinct_and_of_8_to_25_words():
    texts = [sentence(number) for number in range(30_000)]
    assert len(set(texts)) == len(texts)
    assert all(8 <= len(text.split()) <= 25 for text in texts)
    assert math.gcd(sentences._STRIDE, sentences.DISTINCT_SENTENCES) == 1


def test_the_seed_chooses_the_sentences():
    assert sentence(7, seed=1) == sentence(7, seed=1) != sentence(7, seed=2)


def test_each_input_has_its_stated_shape():
    assert len(Script(Input.WORD).text(0).split()) == 1
    assert len({Script(Input.PROSE).text(number) for number in range(1500)}) > 1450
    assert Script(Input.REPLY).text(0).startswith(Script(Input.PROSE).text(0) + " ")
    run_on = Script(Input.RUN_ON).text(0)
    assert len(run_on.split()) == 90
    assert run_on[:-1].replace(" ", "").isalpha()
    assert max(map(len, Script(Input.MARKDOWN).text(0))) == 4
    book, tenth = Script(Input.BOOK).text(0), Script(Input.TENTH).text(0)
    assert (len(book.split()), len(tenth.split())) == pytest.approx((100_000, 10_000), abs=200)
    assert len(book) < MAX_TEXT_CHARS
    assert book.count("\n\n“") > 1000


def test_audio_that_arrives_before_playback_ends_is_no_underrun():
    trace = heard(11.0, 11.1, 12.9)
    assert (trace.underruns, trace.dry_at) == (0, 14.0)


def test_playback_resumes_from_the_end_of_each_underrun():
    trace = heard(11.0, 12.5, 13.4, 15.0)
    assert (trace.underruns, trace.stalled_seconds) == (2, 1.0)


def test_inserted_silence_is_not_first_audio():
    trace = Trace(10.0)
    trace.hear(bytes(len(SECOND)), RATE, 10.1)
    trace.hear(SECOND, RATE, 10.6)
    assert trace.first_audio_at == 10.6


def test_percentiles_are_values_that_occurred():
    assert Milliseconds.of(range(100, 0, -1)) == Milliseconds(50_500, 50_000, 95_000, 99_000, 100_000)
    assert Milliseconds.of([]) is None


def test_throughput_counts_finished_audio_over_the_time_to_the_last_byte():
    traces = [heard(11.0, 14.0), heard(13.0, outcome="timeout"), heard(outcome=REFUSED)]
    result = summarize(Saturate(3, seconds=2), [Round(10.0, [Tally(traces, [], 0.1)])], None, None)
    assert (result.seconds, result.audio_seconds, result.times_real_time) == (4.0, 2.0, 0.5)
    assert (result.requests, result.finished, result.refusals, result.errors) == (3, 1, 1, {"timeout": 1})
    assert result.first_audio_ms.max == 3000


def test_batch_figures_cover_only_the_run():
    def reading(text, decoder, compilations):
        names = ("batches", "batch_jobs", "batch_used", "batch_padded", "batch_capacity", "batch_seconds")
        lines = [f'evenvox_compilations_total{{kind="graph",phase="serving"}} {compilations}']
        for stage, counts in {"text": text, "decoder": decoder, "unused": [1] * 6}.items():
            lines += [f'evenvox_{n}_total{{model="m",stage="{stage}"}} {c}' for n, c in zip(names, counts, strict=True)]
        return scrape.parse("\n".join(lines))

    before = reading([5, 5, 5, 5, 5, 5], [0, 0, 0, 0, 0, 0], compilations=1)
    after = reading([7, 13, 35, 45, 105, 6], [6, 8, 50, 100, 100, 3], compilations=3)
    work = scrape.work_between(before, after)
    assert work.stages == {
        "m/text": scrape.Batching(2, 4.0, 0.3, 0.25, 1.0),
        "m/decoder": scrape.Batching(6, 8 / 6, 0.5, 0.5, 3.0),
    }
    assert (work.batching.jobs_per_batch, work.batching.fill) == pytest.approx((2.0, 0.45))
    assert work.compilations == 2


def test_gpu_use_is_averaged_and_memory_summed_over_the_cards(monkeypatch):
    driver = {
        "nvmlInit": lambda: None,
        "nvmlShutdown": lambda: None,
        "nvmlDeviceGetCount": lambda: 2,
        "nvmlDeviceGetHandleByIndex": lambda index: index,
        "nvmlDeviceGetName": "AB".__getitem__,
        "nvmlDeviceGetUtilizationRates": lambda card: SimpleNamespace(gpu=(20, 80)[card]),
        "nvmlDeviceGetMemoryInfo": lambda card: SimpleNamespace(used=2**30),
    }
    for name, function in driver.items():
        monkeypatch.setattr(pynvml, name, function)
    with GpuMonitor() as monitor:
        pass
    assert monitor.use() == GpuUse("A, B", 0.5, 2.0)
