"""What the server did during a run, from the change in its `/metrics`."""

import time
from collections import defaultdict
from dataclasses import dataclass
from functools import cache

import httpx
from prometheus_client.parser import text_string_to_metric_families

from evenvox.bench.load.target import Target

Reading = dict[tuple[str, frozenset[tuple[str, str]]], float]
"""Values by name and labels."""

_ACTIVITY = [(name, frozenset[tuple[str, str]]()) for name in ("evenvox_active_streams", "evenvox_active_segments")]
_DIVISORS = ("evenvox_batches_total", "evenvox_batch_capacity_total", "evenvox_batch_padded_total")
_TIMEOUT_SECONDS = 3.0


@dataclass(frozen=True)
class Batching:
    batches: int
    jobs_per_batch: float
    fill: float
    """Real work as a share of what the largest bucket would have held."""
    padding_waste: float
    """Padding as a share of what was run."""
    busy_seconds: float


@dataclass(frozen=True)
class ServerWork:
    batching: Batching | None
    """Over all stages. They count positions in different units, so their shares are weighted by time."""
    stages: dict[str, Batching]
    compilations: int


@cache
def _http() -> httpx.Client:
    """Making one takes tens of milliseconds."""
    return httpx.Client(timeout=_TIMEOUT_SECONDS, trust_env=False, headers={"Connection": "close"})


def get(target: Target, route: str) -> httpx.Response:
    return _http().get(target.root + route, headers=target.auth_headers).raise_for_status()


def read(target: Target) -> Reading | None:
    """None if the server is not Evenvox or does not answer."""
    try:
        return parse(get(target, "/metrics").text) or None
    except (httpx.HTTPError, ValueError):
        return None


def parse(exposition: str) -> Reading:
    return {
        (sample.name, frozenset(sample.labels.items())): sample.value
        for family in text_string_to_metric_families(exposition)
        for sample in family.samples
        if sample.name.startswith("evenvox_")
    }


def read_when_idle(target: Target) -> Reading | None:
    """Give the streams of an earlier level a moment to end, so that they do not weigh on this one."""
    give_up_at = time.monotonic() + _TIMEOUT_SECONDS
    while (reading := read(target)) and any(map(reading.get, _ACTIVITY)) and time.monotonic() < give_up_at:
        time.sleep(0.02)
    return reading


def work_between(before: Reading, after: Reading, model: str | None = None) -> ServerWork:
    """With a `model`, only its stages count."""
    by_stage: defaultdict[str, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
    compilations = 0
    for (name, label_pairs), value in after.items():
        change, labels = value - before.get((name, label_pairs), 0.0), dict(label_pairs)
        if name == "evenvox_compilations_total":
            compilations += round(change)
        elif "stage" in labels and model in (None, labels["model"]):
            by_stage[f"{labels['model']}/{labels['stage']}"][name] += change
    stages = {stage: _stage(counts) for stage, counts in sorted(by_stage.items()) if all(map(counts.get, _DIVISORS))}
    return ServerWork(_overall(list(stages.values())), stages, compilations)


def _stage(counts: dict[str, float]) -> Batching:
    batches, capacity, padded = (counts[name] for name in _DIVISORS)
    used = counts["evenvox_batch_used_total"]
    return Batching(
        batches=round(batches),
        jobs_per_batch=counts["evenvox_batch_jobs_total"] / batches,
        fill=used / capacity,
        padding_waste=1 - used / padded,
        busy_seconds=counts["evenvox_batch_seconds_total"],
    )


def _overall(stages: list[Batching]) -> Batching | None:
    batches = sum(stage.batches for stage in stages)
    seconds = sum(stage.busy_seconds for stage in stages)
    if not seconds:
        return None
    return Batching(
        batches=batches,
        jobs_per_batch=sum(stage.jobs_per_batch * stage.batches for stage in stages) / batches,
        fill=sum(stage.fill * stage.busy_seconds for stage in stages) / seconds,
        padding_waste=sum(stage.padding_waste * stage.busy_seconds for stage in stages) / seconds,
        busy_seconds=seconds,
    )
