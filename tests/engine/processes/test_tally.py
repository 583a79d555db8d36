"""These fail if prometheus_client changes the private parts that a tally uses."""

import os
import sys

import pytest
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, values

from evenvox.engine.processes.tally import Totals, count_in, zero_gauges


@pytest.fixture
def tallies(monkeypatch):
    monkeypatch.setattr(values, "ValueClass", values.ValueClass)
    monkeypatch.delitem(sys.modules, "evenvox.engine.metrics", raising=False)
    made = [os.memfd_create("tally") for _ in range(2)]
    yield made
    for each in made:
        os.close(each)


def work(registry, *amounts):
    counter = Counter("jobs", "Jobs", ["b", "a"], registry=registry)
    held = Gauge("held", "Held", registry=registry, multiprocess_mode="livesum")
    latest = Gauge("latest", "Latest", registry=registry, multiprocess_mode="livemostrecent")
    histogram = Histogram("seconds", "Seconds", buckets=(1, 4), registry=registry)
    for amount in amounts:
        for label in range(2000):  # more than a tally's first size
            counter.labels("x", label).inc(amount)
        held.inc(amount)
        latest.set(amount)
        histogram.observe(amount)


def samples(collector):
    return {
        (family.type, family.documentation, each.name, *sorted(each.labels.items())): each.value
        for family in collector.collect()
        for each in family.samples
        if not each.name.endswith("_created")
    }


def test_tallies_add_up_to_what_one_process_would_have_counted(tallies):
    work(alone := CollectorRegistry(), 5, 2)
    for tally, amount in zip(reversed(tallies), (5, 2), strict=True):
        count_in(tally)
        work(None, amount)
    assert samples(Totals(tallies)) == samples(alone)


def test_a_successor_keeps_the_counts_and_not_the_gauges(tallies):
    for amount in (5, 2):
        zero_gauges(tallies[0])
        count_in(tallies[0])
        work(None, amount)
    totals = samples(Totals(tallies))
    assert (totals["histogram", "Seconds", "seconds_sum"], totals["gauge", "Held", "held"]) == (7, 2)
