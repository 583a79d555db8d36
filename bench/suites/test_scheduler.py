"""The host's time for one scheduling decision, against the tasks that are waiting."""

import random

import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from evenvox.batching import Buckets, Queue, Roster, Task, Urgency, ladder, next_turn

WAITING = [1, 100, 1000, 10_000]


def buckets(step: int, largest: int) -> Buckets:
    sizes = ladder(step, largest, per_octave=8)
    return Buckets(sizes, tuple(0.0007 + 0.003 * size / largest for size in sizes))


@pytest.mark.parametrize("waiting", WAITING)
def test_taking_a_batch_and_queueing_its_jobs_again(benchmark: BenchmarkFixture, waiting: int) -> None:
    chance, queue = random.Random(0), Queue[int](buckets(128, 8192))

    def add(job: int) -> None:
        queue.add(Task(job, chance.randint(32, 400), Urgency.PLAYING, chance.uniform(1, 5)))

    def turn() -> None:
        assert next_turn([queue], 0.0)
        for job in queue.take(0.0, 0.0).jobs:
            add(job)

    for job in range(waiting):
        add(job)
    benchmark(turn)
    assert queue.backlog >= 32 * waiting


@pytest.mark.parametrize("waiting", WAITING)
def test_choosing_the_rows_of_a_decode_step(benchmark: BenchmarkFixture, waiting: int) -> None:
    chance, roster = random.Random(0), Roster[int](buckets(8, 512))
    for job in range(waiting):
        roster.add(Task(job, 10**9, Urgency.PLAYING, chance.uniform(1, 5)))
    assert benchmark(roster.take, 0.0, 0.0).used == min(waiting, 512)
