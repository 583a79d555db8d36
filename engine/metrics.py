"""Every Prometheus metric. The server adds them up over its processes."""

from typing import Any

from prometheus_client import Counter, Gauge, Histogram

from evenvox.batching import Batch

_STAGE = ("model", "stage")

ACTIVE_STREAMS = Gauge("evenvox_active_streams", "Utterances in progress", multiprocess_mode="livesum")
UTTERANCES = Counter("evenvox_utterances", "Utterances ended", ["outcome"])
AUDIO_SECONDS = Counter("evenvox_audio_seconds", "Audio handed to connections")
FIRST_AUDIO_SECONDS = Histogram(
    "evenvox_first_audio_seconds",
    "From an utterance's first sentence being known to its first audio",
    buckets=(0.002, 0.004, 0.008, 0.016, 0.032, 0.064, 0.125, 0.25, 0.5, 1, 2, 4),
)
UNDERRUNS = Counter("evenvox_underruns", "Times that a listener had played everything while more was being made")
REFUSALS = Counter("evenvox_refusals", "Requests and connections turned away", ["reason"])

WORKERS_READY = Gauge("evenvox_workers_ready", "Workers that can speak", multiprocess_mode="livesum")
RESTARTS = Counter("evenvox_restarts", "Processes replaced", ["role"])
LOAD = Gauge("evenvox_load", "Admitted work as a share of its limit", ["kind"], multiprocess_mode="livemostrecent")
QUEUE_SECONDS = Histogram(
    "evenvox_queue_seconds",
    "From a live utterance's first sentence reaching a worker to its first batch",
    buckets=(0.0005, 0.001, 0.002, 0.004, 0.008, 0.016, 0.032, 0.064, 0.125, 0.25, 0.5, 1),
)
SEGMENTS = Counter("evenvox_segments", "Segments given to a worker", ["worker"])
ACTIVE_SEGMENTS = Gauge("evenvox_active_segments", "Segments that workers hold", multiprocess_mode="livesum")
BATCHES = Counter("evenvox_batches", "Batches run", _STAGE)
BATCH_JOBS = Counter("evenvox_batch_jobs", "Jobs in those batches", _STAGE)
BATCH_USED = Counter("evenvox_batch_used", "Positions that held real work", _STAGE)
BATCH_PADDED = Counter("evenvox_batch_padded", "Positions run, padding included", _STAGE)
BATCH_CAPACITY = Counter("evenvox_batch_capacity", "Positions had every batch been the largest", _STAGE)
BATCH_SECONDS = Counter("evenvox_batch_seconds", "Time that their lane spent on them", _STAGE)
COMPILATIONS = Counter("evenvox_compilations", "Blocks and kernels compiled, and graphs captured", ["kind", "phase"])
VOICE_LOADS = Counter("evenvox_voice_loads", "Voices brought onto a device for a request")
CACHE_PAGES = Gauge("evenvox_cache_pages", "Pages of the KV cache", ["state"], multiprocess_mode="livesum")
PREEMPTIONS = Counter("evenvox_preemptions", "Streams that gave up their pages and were prefilled again")


class StageMeter:
    def __init__(self, model: str, stage: str) -> None:
        counters = (BATCHES, BATCH_JOBS, BATCH_USED, BATCH_PADDED, BATCH_CAPACITY, BATCH_SECONDS)
        self._counters = [counter.labels(model, stage) for counter in counters]

    def record(self, batch: Batch[Any], capacity: int, seconds: float) -> None:
        amounts = (1, len(batch.jobs), batch.used, batch.bucket, max(capacity, batch.bucket), seconds)
        for counter, amount in zip(self._counters, amounts, strict=True):
            counter.inc(amount)
